package host

import "sync"

type delivery struct {
	kind uint32
	data []byte
}

// outbox carries deliveries from the driver to the caller's goroutine, and the
// count of those taken back. It never blocks the driver: the core bounds its length.
type outbox struct {
	putSome, tookSome chan struct{}

	mu      sync.Mutex
	queue   []delivery
	untaken int
	taken   uint32
}

func newOutbox() *outbox {
	return &outbox{putSome: make(chan struct{}, 1), tookSome: make(chan struct{}, 1)}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (o *outbox) put(d delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue, o.untaken = append(o.queue, d), o.untaken+1
	signal(o.putSome)
}

// next returns the first delivery, if there is one. Call take once it has been handled.
func (o *outbox) next() (d delivery, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		return d, false
	}
	d, o.queue[0], o.queue = o.queue[0], delivery{}, o.queue[1:]
	return d, true
}

func (o *outbox) take() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.taken, o.untaken = o.taken+1, o.untaken-1
	signal(o.tookSome)
}

func (o *outbox) collectTaken() (count uint32) {
	o.mu.Lock()
	defer o.mu.Unlock()
	count, o.taken = o.taken, 0
	return count
}

func (o *outbox) empty() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.untaken == 0
}
