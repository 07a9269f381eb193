// Package outbox passes deliveries to the host, and keeps count of those that the caller has yet to take.
package outbox

import (
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
)

// The most that may wait for the caller.
const (
	maxUntaken      = 1024
	maxUntakenBytes = 1 << 20
)

// Outbox numbers deliveries from 1.
type Outbox struct {
	deliver func(kind uint32, data []byte)
	// untaken has the size of each delivery that the caller has yet to finish with, oldest first, and untakenBytes their sum.
	untaken      []int
	untakenBytes int
	// taken counts the deliveries before those.
	taken int64
}

// New returns an outbox that calls deliver for each delivery.
func New(deliver func(kind uint32, data []byte)) *Outbox { return &Outbox{deliver: deliver} }

// Put delivers, whether or not there is room, and returns the delivery's number.
func (o *Outbox) Put(kind uint32, data []byte) int64 {
	o.untaken = append(o.untaken, len(data))
	o.untakenBytes += len(data)
	o.deliver(kind, data)
	return o.taken + int64(len(o.untaken))
}

// Warn delivers a warning.
func (o *Outbox) Warn(w *fault.Warning) { o.Put(wire.Warning, w.JSON()) }

// HasRoom reports whether the caller is keeping up.
func (o *Outbox) HasRoom() bool {
	return len(o.untaken) < maxUntaken && o.untakenBytes < maxUntakenBytes
}

// Take notes that the caller has finished with some more deliveries.
func (o *Outbox) Take(count int) {
	count = min(count, len(o.untaken))
	for _, size := range o.untaken[:count] {
		o.untakenBytes -= size
	}
	left := copy(o.untaken, o.untaken[count:])
	o.untaken = o.untaken[:left]
	o.taken += int64(count)
}

// IsTaken reports whether the caller has finished with the delivery of this number.
func (o *Outbox) IsTaken(number int64) bool { return number <= o.taken }
