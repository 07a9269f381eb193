package event

import (
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// ReadLakeEvents adds the events that the host found in a lake object. It reports false if one names no contract of the filter.
func ReadLakeEvents(events []wire.LakeEvent, filter Filter, batch *Batch) bool {
	for i := range events {
		e := &events[i]
		if int(e.Contract) >= len(filter.Contracts) {
			return false
		}
		// An unverified event may not even know its ledger. Reporting it early loses nothing.
		ledgerUnknown := e.Unverified && e.ID.Ledger() == 0
		if !filter.Wants(e.ID) && !ledgerUnknown {
			continue
		}
		place := Place{Operation: e.ID.Operation, Index: e.ID.Index, Contract: e.Contract}
		if e.Unverified {
			place.Flags = Unverified
		}
		var a announcement
		if !a.readBody(e.Body, !e.Unverified) {
			batch.reject()
			continue
		}
		d := batch.add(&a, place)
		if d == nil {
			continue
		}
		// Each text fills its array exactly, so appending writes it in place.
		if !e.Unverified {
			text.AppendHex(d.txHash[:0], e.TxHash[:])
		}
		if e.ClosedAt > 0 {
			text.AppendTime(d.closedAt[:0], e.ClosedAt)
		}
	}
	return true
}
