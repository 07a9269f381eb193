package host

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// scanDriver owns the instance that plans a scan, and puts its deliveries in an outbox.
type scanDriver struct {
	*driver
	outbox *outbox
	over   bool
}

// run drives the scan to its last delivery. Any error ends the task.
func (d *scanDriver) run(keys []Key) error {
	defer d.stop()
	core, _, err := d.task.scanner.instantiate(d, keys)
	if err != nil {
		return err
	}
	defer core.Close()
	encoded, err := json.Marshal(d.setup.settings)
	if err != nil {
		return err
	}
	if _, err := core.Call("scan_start", 0, encoded); err != nil {
		return err
	}
	if len(keys) > 0 {
		d.workers.start(keys)
	}
	for !d.over {
		next, ok := d.await()
		if !ok {
			return nil
		}
		if err := d.apply(core, next); err != nil {
			return err
		}
	}
	return nil
}

func (d *scanDriver) await() (next call, ok bool) {
	if d.running == 0 && (len(d.requests) > 0 || d.outbox.empty()) {
		defer d.timers.waiting.since(time.Now())
	}
	select {
	case next = <-d.calls:
		return next, true
	case <-d.timer.C:
		return call{export: "tick"}, true
	case <-d.outbox.tookSome:
		return call{export: "taken", arg: d.outbox.collectTaken()}, true
	case <-d.task.ctx.Done():
		return call{}, false
	}
}

func (d *scanDriver) Deliver(kind uint32, data []byte) {
	d.over = kind == wire.Done || kind == wire.Failed
	d.outbox.put(delivery{kind, bytes.Clone(data)})
}
