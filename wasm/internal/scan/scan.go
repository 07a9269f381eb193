// Package scan runs one scan. It joins the planner's pages to matching jobs,
// and delivers matches, checkpoints and progress in chain order.
//
// It holds no secret: jobs are matched by whichever instance the host picks.
package scan

import (
	"encoding/binary"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/plan"
)

// Host is the module's imports. docs/architecture.md describes each.
type Host interface {
	Fetch(request, source, method uint32, payload []byte)
	Cancel(request uint32)
	SetTimer(ms uint32)
	RunJob(job uint32, data []byte)
	Deliver(kind uint32, data []byte)
	Now() int64
	Random(out []byte)
}

// Scan is one scan's state. After its last delivery, its methods do nothing.
type Scan struct {
	host          Host
	settings      *settings
	metaAddresses []string
	planner       *plan.Planner
	pool          event.Pool

	works     map[*plan.Page]*work
	heldBytes int
	dealer
	outbox
	tally

	timerAt int64
	over    bool
}

// Start checks the settings, and starts a scan for these recipients.
func Start(host Host, settingsJSON []byte, metaAddresses []string) (*Scan, *fault.Error) {
	settings, err := readSettings(settingsJSON)
	if err != nil {
		return nil, err
	}
	if settings.fetchOnly {
		metaAddresses = nil
	} else if len(metaAddresses) == 0 {
		return nil, fault.New(fault.InvalidKey, "no key was given. A scan needs a meta-address and its viewing key")
	}
	s := &Scan{host: host, settings: settings, metaAddresses: metaAddresses, works: map[*plan.Page]*work{}}
	s.running = map[uint32]*runningJob{}
	s.renderer.Contracts = settings.Contracts
	s.checkpoint = checkpoint{
		recipients: fingerprint(metaAddresses...), contracts: fingerprint(settings.Contracts...),
		tags: settings.tags.String(), fromTime: settings.FromTime,
	}
	if settings.checkpoint != "" {
		if err := s.checkpoint.resume(settings.checkpoint, &settings.Config); err != nil {
			return nil, err
		}
	}
	var seed [8]byte
	host.Random(seed[:])
	s.planner = plan.New(settings.Config, driver{s}, &s.pool, binary.LittleEndian.Uint64(seed[:]))
	s.Tick()
	return s, nil
}

// ResponseHead takes a response's status and Retry-After header.
func (s *Scan) ResponseHead(request, status uint32, retryAfter []byte) {
	s.input(func() { s.planner.ResponseHead(request, status, retryAfter) })
}

// ResponseBody takes the next chunk of a response.
func (s *Scan) ResponseBody(request uint32, chunk []byte) {
	// Bounds are checked between slices, so that one huge chunk cannot pass them by much.
	const slice = 256 << 10
	s.input(func() {
		for ; len(chunk) > 0; chunk = chunk[min(slice, len(chunk)):] {
			s.planner.ResponseBody(request, chunk[:min(slice, len(chunk))])
		}
	})
}

// ResponseEnd ends a response, with the reason if it failed.
func (s *Scan) ResponseEnd(request uint32, failure string) {
	s.input(func() { s.planner.ResponseEnd(request, failure) })
}

// JobDone takes a job's result.
func (s *Scan) JobDone(job uint32, result []byte) { s.input(func() { s.takeResult(job, result) }) }

// Taken says that the caller has finished with more deliveries.
func (s *Scan) Taken(count uint32) { s.input(func() { s.credit(int(count)) }) }

// Tick says that the timer has fired.
func (s *Scan) Tick() { s.input(func() { s.timerAt = 0 }) }

// input applies one input, and then does all that it makes possible.
func (s *Scan) input(apply func()) {
	if s.over {
		return
	}
	s.planner.SetTime(s.host.Now())
	apply()
	// Requests go out before jobs do, so that the network works while the CPU does.
	for moved := !s.over; moved; moved = s.deliverPages() {
		s.planner.Step(s.heldBytes)
	}
	if over, err := s.planner.Outcome(); over {
		s.end(err)
	}
	if s.over {
		return
	}
	s.dealJobs()
	s.report()
	if at := s.planner.WakeAt(); at != s.timerAt {
		s.timerAt = at
		s.host.SetTimer(uint32(at - s.planner.Now()))
	}
}

// driver is the scan as the planner sees it.
type driver struct{ s *Scan }

func (d driver) Fetch(request uint32, source int, method plan.Method, payload []byte) {
	d.s.host.Fetch(request, uint32(source), uint32(method), payload)
}

func (d driver) Cancel(request uint32)   { d.s.host.Cancel(request) }
func (d driver) Warn(message string)     { d.s.deliver(kindWarning, []byte(message)) }
func (d driver) Arrived(page *plan.Page) { d.s.arrived(page) }
func (d driver) Dropped(page *plan.Page) { d.s.release(page) }
