package scan

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/session/outbox"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
)

// advice gives a scan's warnings, each once.
type advice struct {
	outbox *outbox.Outbox
	// given has the latest warning on each subject.
	given []*fault.Warning
	doubt doubt
}

// doubt is whether a range with no announcement at all has been looked into. Its contract or its network may be wrong.
type doubt uint8

const (
	// unraised lasts until the scan has caught up.
	unraised doubt = iota
	// checking means that a node is being asked whether the contracts exist.
	checking
	resolved
)

// pass passes on those warnings that are news. Only that of a silent chain is renewed, as the silence grows.
func (a *advice) pass(warnings ...*fault.Warning) {
	for _, w := range warnings {
		at := slices.IndexFunc(a.given, w.HasSubjectOf)
		switch {
		case at < 0:
			a.given = append(a.given, w)
		case w.Code == fault.ChainSilent && w != a.given[at]:
			a.given[at] = w
		default:
			continue
		}
		a.outbox.Warn(w)
	}
}

// begin warns of whatever is odd about a range that has just been settled.
func (a *advice) begin(owner *sources.Owner, asked *dates.Request, settled *dates.Range) {
	status := owner.Status()
	if older := owner.Extents().OlderHistory(asked.Resumed.From); older != nil && asked.From == 0 && asked.FromTime == 0 {
		a.outbox.Warn(older)
	}
	if unknown := owner.Extents().UnknownEnd(status.Tip); unknown != nil && (settled.End == 0 || asked.Follow) {
		unknown.Message += ". If it holds later ones, give an end"
		a.outbox.Warn(unknown)
	}
	if ahead := status.StartAhead(settled.Ledgers.From); ahead != nil && asked.Follow {
		a.outbox.Warn(ahead)
	}
}

// leftOut is the error for ledgers before a scan's start that a node turned out to hold when it was too late to go back.
func leftOut(older span.Span, label string) *fault.Error {
	return &fault.Error{
		Code:           fault.MissingLedgers,
		Source:         label,
		MissingFrom:    older.From,
		MissingTo:      older.To,
		EarliestLedger: older.From,
		Message: label + " turns out to hold " + older.String() + " as well, which no reply had said when the scan began. " +
			"To cover those, scan again from ledger " + text.Int(older.From+chain.TenMinutes) + ", without the checkpoint of this run",
	}
}

// noteSlide warns if a range that started at a ledger has lost others after those that it had covered.
func (a *advice) noteSlide(from uint32, lost span.Span) {
	if lost.From > from {
		a.outbox.Warn(&fault.Warning{Code: fault.StartMoved, MissingFrom: lost.From, MissingTo: lost.To, Message: "ledgers up to " + text.Int(lost.To) +
			" left the node's window during the scan, so the range covered starts at " + text.Int(lost.To+1)})
	}
}

// weighDoubt moves the doubt on, for a scan that has caught up and seen so many announcements. It reports whether the doubt has changed.
func (a *advice) weighDoubt(ledgers span.Span, seen int64, status *sources.Status) (changed bool) {
	switch {
	case a.doubt == unraised && seen == 0 && !ledgers.Empty():
		a.doubt = checking
		a.outbox.Warn(&fault.Warning{Code: fault.NoAnnouncements, Message: "ledgers " + text.Int(ledgers.From) + " to " + text.Int(ledgers.To) +
			" hold no announcement at all: the contract or the network may be wrong"})
	case a.doubt == unraised, a.doubt == checking && !status.CheckingAnnouncers:
		a.doubt = resolved
	default:
		return false
	}
	return true
}
