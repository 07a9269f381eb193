package scan

import (
	"time"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/keys"
	"github.com/stealthscan/stealthscan/host/internal/task"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// scanDriver owns the instance that plans a scan, and puts its deliveries in an outbox. It has one goroutine.
type scanDriver struct {
	scan   *Scan
	task   *task.Task
	outbox *outbox

	// untaken counts the deliveries that the core has made, and has not been told are taken.
	untaken uint32
	// finished is set by the core's last delivery.
	finished bool
}

// run drives the scan until its last delivery, or until the task is cancelled.
func (d *scanDriver) run() error {
	imports := driver.New(d.task, d.scan.sources.Sources, d.scan.timers, d.deliver)
	defer imports.Stop()
	instantiate := d.task.Instantiate
	if d.scan.isNative {
		instantiate = engine.Native{}.Instantiate
	}
	core, err := instantiate(imports)
	if err != nil {
		return err
	}
	defer core.Close()
	if _, err := keys.Load(core, d.scan.Keys); err != nil {
		return err
	}
	settings, err := imports.Encode(d.scan.Settings)
	if err != nil {
		return err
	}
	if _, err := core.Call("scan_start", 0, settings); err != nil {
		return err
	}
	if len(d.scan.Keys) > 0 {
		imports.Workers.Start(d.scan.Keys)
	}
	for !d.finished {
		call, ok := d.nextCall(imports)
		if !ok {
			return nil
		}
		if err := imports.Apply(core, call); err != nil {
			return err
		}
	}
	return nil
}

// nextCall waits for the core's next input. It reports false if the task is cancelled first.
func (d *scanDriver) nextCall(imports *driver.Driver) (driver.Call, bool) {
	if d.isWaitingForSources(imports) {
		defer d.scan.timers.Waiting.AddSince(time.Now())
	}
	select {
	case call := <-imports.Posted():
		return call, true
	case <-imports.Timer():
		return driver.Call{Export: "tick"}, true
	case <-d.outbox.tookSome:
		taken := d.outbox.collectTaken()
		d.untaken -= taken
		return driver.Call{Export: "taken", Arg: taken}, true
	case <-d.task.Done():
		return driver.Call{}, false
	}
}

// isWaitingForSources reports whether the scan is held up by its sources, and not by its workers or its caller.
func (d *scanDriver) isWaitingForSources(imports *driver.Driver) bool {
	if imports.IsMatching() {
		return false
	}
	return imports.IsFetching() || d.untaken == 0
}

func (d *scanDriver) deliver(delivery driver.Delivery) {
	d.finished = delivery.Kind == wire.Done || delivery.Kind == wire.Failed
	d.untaken++
	d.outbox.deliveries.Put(delivery)
}
