package scan

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/watch"
)

// olderHistory warns a resumed scan with no start that a lasting source goes back further than its checkpoint.
func olderHistory(r *health.Roster, asked *dates.Request) *fault.Warning {
	older := r.Best(func(m *health.Member) bool {
		oldest := m.Facts().Oldest.Ledger
		return !m.Traits().Live && oldest != 0 && oldest < asked.Resumed.From
	})
	if older == nil || asked.From != 0 || asked.FromTime != 0 {
		return nil
	}
	oldest := older.Facts().Oldest.Ledger
	return &fault.Warning{Code: fault.OlderHistory, Source: older.Label, EarliestLedger: oldest, Message: older.Traits().Noun + " go back to ledger " + text.Int(oldest) +
		", but the checkpoint covers only those from " + text.Int(asked.Resumed.From) + " on. To find earlier payments, scan with a new checkpoint"}
}

// doubt warns of a range with no announcement at all, and looks into whether the contracts exist.
type doubt struct {
	raised, settled bool
	announcers      watch.Announcers
}

// step is for a scan that has caught up. A resumed one is excused, since it often has nothing new. It reports whether an answer is awaited.
func (d *doubt) step(n *session.Session, ledgers span.Span, excused bool) (awaiting bool) {
	if d.settled = d.settled || !d.raised && (excused || ledgers.Empty()); d.settled {
		return false
	}
	if !d.raised {
		d.raised = true
		n.Outbox.Warn(&fault.Warning{Code: fault.NoAnnouncements, Message: "ledgers " + text.Int(ledgers.From) + " to " + text.Int(ledgers.To) +
			" hold no announcement at all: the contract or the network may be wrong"})
		d.announcers.Ask(n.Roster, n.Asker)
	}
	n.Asker.Step()
	if d.announcers.Pending(n.Asker) {
		return true
	}
	for _, warning := range d.announcers.Warnings() {
		n.Outbox.Warn(warning)
	}
	d.settled = true
	return false
}
