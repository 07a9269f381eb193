package scan

import (
	"sync/atomic"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/mailbox"
)

// outbox carries deliveries from the driver's goroutine to the caller's, and carries back
// the count of those that the caller has taken. It never blocks the driver: the core bounds its length.
type outbox struct {
	deliveries *mailbox.Queue[driver.Delivery]

	// taken counts the deliveries that the caller has finished with, and that the driver has yet to collect.
	taken atomic.Uint32
	// tookSome is raised after taken grows.
	tookSome mailbox.Signal
}

func newOutbox() *outbox {
	return &outbox{
		deliveries: mailbox.NewQueue[driver.Delivery](),
		tookSome:   mailbox.NewSignal(),
	}
}

// markTaken says that the caller has finished with one more delivery.
func (o *outbox) markTaken() {
	o.taken.Add(1)
	o.tookSome.Raise()
}

// collectTaken returns how many deliveries were marked since it was last called.
func (o *outbox) collectTaken() uint32 { return o.taken.Swap(0) }
