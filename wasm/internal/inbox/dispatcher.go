package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/asset"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/delivery"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

// dispatcher decides what is owed to the caller's two handlers, and hands over one thing at a time.
// Each handler has a queue of its own, so that a flood of announcements does not stand before a transfer.
type dispatcher struct {
	book       *book.Book
	recipients *recipients
	settings   *settings.Settings
	deliver    func(kind uint32, data []byte)
	// isOwnMove is nil unless the inbox reads transfers.
	isOwnMove func(*book.Row) bool

	payments, transfers *delivery.Queue
	// busy is the queue whose item a handler has, or nil.
	busy *delivery.Queue
	// held are the accounts whose transfers wait until their history has been scanned.
	held []*book.Account
	// owed is valid only while isCounted is set.
	owed      owed
	isCounted bool
}

// owed counts what has not been acknowledged.
type owed struct{ payments, transfers int }

// add queues what is owed of a payment that is stored.
func (d *dispatcher) add(p *book.Payment) {
	if d.settings.Handover {
		d.payments.Add(delivery.Item{Payment: p})
	}
	if !slices.ContainsFunc(p.Rows, d.isOwed) {
		return
	}
	if d.awaitsHistory(p.Account) {
		if !slices.Contains(d.held, p.Account) {
			d.held = append(d.held, p.Account)
		}
		return
	}
	for _, row := range p.Rows {
		if !d.isOwed(row) {
			continue
		}
		item := delivery.Item{Payment: p, Transfer: row}
		if d.isOwnMove(row) {
			// It is stored as settled, so that it is still skipped once its source's recipient has been removed.
			d.acknowledge(item)
		} else {
			d.transfers.Add(item)
		}
	}
}

func (d *dispatcher) isOwed(row *book.Row) bool {
	isWanted := func(listed asset.Asset) bool { return listed.Name == row.ReceivedAsset }
	return d.settings.TransferHandover && !row.Handed && row.Payment.Announced() && slices.ContainsFunc(d.settings.TransferAssets, isWanted)
}

// awaitsHistory reports whether an older payment of an account may yet be found. Money from that one would be the user's own move.
func (d *dispatcher) awaitsHistory(a *book.Account) bool {
	track := d.book.Group.TrackOf(a)
	tried := track.Covered.Plus(a.Spared).Any().Plus(track.Gaps)
	history := span.Span{From: max(a.Reach, d.book.Contracts.First()), To: tried.Extent().To}
	return d.recipients.of(a) != nil && (a.Reach == 0 || len(tried.Lacks(history)) > 0)
}

// takeReleased returns the payments of the accounts that need no longer be held.
func (d *dispatcher) takeReleased() (released []*book.Payment) {
	var stillHeld []*book.Account
	for _, a := range d.held {
		if d.awaitsHistory(a) {
			stillHeld = append(stillHeld, a)
		} else {
			released = append(released, a.AnnouncedPayments()...)
		}
	}
	d.held = stillHeld
	return released
}

// withdrawUnserved takes back the items of the accounts that this writer no longer delivers for.
func (d *dispatcher) withdrawUnserved() {
	d.payments.Keep(d.recipients.serves)
	d.transfers.Keep(d.recipients.serves)
}

// offer hands over the next item, if one is due. Unless lookups is nil, a payment waits for its figure.
func (d *dispatcher) offer(lookups delivery.Lookups) {
	if d.busy != nil {
		return
	}
	var out json.Object
	if item, isDue := d.transfers.Next(nil); isDue {
		d.busy = d.transfers
		item.Transfer.Describe(&out)
		d.handOver(wire.TransferHandover, &out, item.Payment.Account, item.Transfer.Receipts())
	} else if item, isDue := d.payments.Next(lookups); isDue {
		d.busy = d.payments
		d.book.Describe(item.Payment, &out, item.Payment.LastLedger())
		d.handOver(wire.Handover, &out, item.Payment.Account, item.Payment.Receipts())
	}
}

func (d *dispatcher) handOver(kind uint32, out *json.Object, to *book.Account, receipts string) {
	out.String("metaAddress", to.MetaAddress)
	out.StringIfSet("name", to.Name)
	out.Raw("receipts", receipts)
	d.deliver(kind, out.Close())
}

// answer takes in how the last handover ended. An empty failure is an acknowledgement.
func (d *dispatcher) answer(failure string) {
	queue := d.busy
	d.busy = nil
	switch {
	case queue == nil:
	case failure != "":
		queue.Refuse(d.settings.Secrets.Clean(failure))
	default:
		d.acknowledge(queue.Accept())
	}
}

func (d *dispatcher) acknowledge(item delivery.Item) {
	count := &d.owed.payments
	if item.Transfer != nil {
		count = &d.owed.transfers
	}
	if item.IsOwed() && d.recipients.counts(item.Payment.Account) {
		*count--
	}
	if item.Transfer != nil {
		d.book.HandTransfer(item.Transfer)
	} else {
		d.book.Hand(item.Payment)
	}
}

// recount says that anything but an acknowledgement may have changed what is owed.
func (d *dispatcher) recount() { d.isCounted = false }

func (d *dispatcher) countOwed() owed {
	if d.isCounted {
		return d.owed
	}
	d.isCounted = true
	d.owed = owed{}
	for _, a := range d.book.Accounts {
		if !d.recipients.counts(a) {
			continue
		}
		if d.settings.Handover {
			d.owed.payments += a.Unhanded
		}
		for _, row := range a.UnhandedTransfers() {
			if d.isOwed(row) {
				d.owed.transfers++
			}
		}
	}
	return d.owed
}
