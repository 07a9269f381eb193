// Package scan runs the core over one range of ledgers, and hands its deliveries to a Handler.
//
// The core runs on a goroutine of its own, so a slow handler holds up no request that is in flight.
// The handler runs on the goroutine that called Run.
package scan

import (
	"context"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/keys"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/source"
	"github.com/stealthscan/stealthscan/host/internal/task"
)

// Scan is one run of the core. Its exported fields may be changed until Run is called.
type Scan struct {
	Settings driver.Settings
	// Keys are the recipients, in driver.ModeScan. The other modes have none.
	Keys []keys.Key

	// isNative overrides the runner's engine. The module leaves out the reading of whole ledgers from RPC, which no wallet needs.
	isNative bool
	sources  *source.Set
	timers   *progress.Timers
}

// Handler takes a scan's deliveries, in order. Any function but Item may be nil.
// An error from one of them ends the scan.
type Handler struct {
	// Item takes each match, announcement, page or survey, as the core encoded it.
	Item func(data []byte) error
	// Gap takes the reason why no source can give a span of an excerpt.
	Gap func(*fault.Error)
	// Checkpoint takes a checkpoint once Item has taken every match that it covers.
	Checkpoint func(checkpoint string) error
	// Counts takes each of the core's reports of progress, just before Progress does. They have no times or rates.
	Counts func(progress.Report) error
	// Progress takes the same reports with their times and rates, and one more if the scan is cancelled.
	Progress func(progress.Report)
	// Warning takes what a person should know of a scan that carries on.
	Warning func(*fault.Error)
}

// New checks the source options, and returns a scan whose settings include them. It contacts nothing.
func New(settings driver.Settings, options source.Options) (*Scan, error) {
	timers := progress.StartTimers()
	sources, err := options.Open(timers.AddObject)
	if err != nil {
		return nil, err
	}
	settings.Settings = sources.Settings
	return &Scan{Settings: settings, isNative: options.WholeLedgers, sources: sources, timers: timers}, nil
}

// Run runs the scan, once. When it returns, every request and goroutine has ended.
// Its error is a *fault.Error, the handler's error, or the context's.
func (s *Scan) Run(ctx context.Context, runner *task.Runner, handler Handler) error {
	defer s.sources.Close()
	t, err := runner.Start(ctx)
	if err != nil {
		return err
	}
	defer t.End()

	s.Settings.Checkpoints = handler.Checkpoint != nil
	deliveries := newOutbox()
	t.Spawn(func() {
		d := &scanDriver{scan: s, task: t, outbox: deliveries}
		if err := d.run(); err != nil {
			t.Fail(err)
		}
	})
	c := &consumer{handler: handler, task: t, outbox: deliveries, timers: s.timers}
	err = c.run()
	return c.withCompleteLedger(err)
}
