package sources

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// Extents says where the sources go further than a range does.
type Extents struct{ roster health.Roster }

// UnknownEnd returns the warning that the source which should give the tip was not found, or nil.
func (e Extents) UnknownEnd(tip uint32) *fault.Warning {
	m := e.roster.UnlocatedTip()
	if m == nil {
		return nil
	}
	return &fault.Warning{Code: fault.SourceSkipped, Source: m.Label,
		Message: "probing found no ledger in " + m.Label + ", so none after " + text.Int(tip) + " is known"}
}

// OlderHistory returns the warning that a lasting source goes back further than a checkpoint's first ledger, or nil.
func (e Extents) OlderHistory(first uint32) *fault.Warning {
	older := e.roster.Best(func(m *health.Member) bool {
		oldest := m.Facts().Oldest.Ledger
		return !m.Traits().Live && oldest != 0 && oldest < first
	})
	if older == nil {
		return nil
	}
	oldest := older.Facts().Oldest.Ledger
	return &fault.Warning{Code: fault.OlderHistory, Source: older.Label, EarliestLedger: oldest, Message: older.Traits().Noun + " go back to ledger " +
		text.Int(oldest) + ", but the checkpoint covers only those from " + text.Int(first) + " on. To find earlier payments, scan with a new checkpoint"}
}

// OlderLedgers returns the ledgers well before a start that a node has turned out to hold, and that node's label.
// The span is empty if there are none. With twice, one reply does not count.
func (e Extents) OlderLedgers(start uint32, twice bool) (older span.Span, label string) {
	for _, m := range e.roster {
		if oldest := m.OldestClaimed(twice); oldest != 0 && oldest+chain.TenMinutes < start {
			return span.Span{From: oldest, To: start - 1}, m.Label
		}
	}
	return span.Span{}, ""
}
