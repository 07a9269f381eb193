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

// Understated returns the ledgers before a start that a node has turned out to hold, though its first reply
// said otherwise. The error is for a sink that can no longer go back to them. It is nil if there are none.
func (e Extents) Understated(start uint32) (span.Span, *fault.Error) {
	m := e.roster.Find(func(m *health.Member) bool {
		return m.Understated() != 0 && m.Understated()+chain.TenMinutes < start
	})
	if m == nil {
		return span.Span{}, nil
	}
	older := span.Span{From: m.Understated(), To: start - 1}
	return older, &fault.Error{
		Code:           fault.MissingLedgers,
		Source:         m.Label,
		MissingFrom:    older.From,
		MissingTo:      older.To,
		EarliestLedger: older.From,
		Message: m.Label + " turns out to hold " + older.String() + " as well, which its first replies did not say. " +
			"Scan again from ledger " + text.Int(older.From+chain.TenMinutes) + ", without the checkpoint of this run",
	}
}
