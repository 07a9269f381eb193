// Package plan decides what to fetch, and how far the replies prove a scan
// complete. It is a state machine: time and responses go in, and requests and
// pages come out. It never sees a key or a match, so no request can depend on one.
//
// Every place between the scan's position and its end lies in exactly one
// range that is waiting, one request in flight, or one page that is proved.
package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
)

// Config says what to fetch. Times are Unix seconds, and durations milliseconds.
type Config struct {
	Sources   []Source
	Contracts []string
	Keep      event.Keep
	// Passphrase is the network that the sources must be on. NeedNetwork asks for it even when none is given.
	Passphrase  string
	NeedNetwork bool
	// Indexing asks for what packs need: close times near both ends of the range, and a ledger for every announcement.
	Indexing bool

	From, To         uint32
	FromTime, ToTime int64
	After            event.ID
	Resume           *Resume
	// Mark is a close time from an earlier run, which the sources must not contradict.
	Mark   event.Mark
	Follow bool

	Concurrency, Prefetch int
	Timeout               int64
	Sequential            bool
}

// Resume is what a checkpoint says of an earlier run.
type Resume struct {
	From, Complete uint32
	FromTime       int64
	// OnNetwork reports whether the checkpoint was made on the network with this passphrase.
	OnNetwork func(passphrase string) bool
}

// Driver carries out the planner's decisions. None of its methods may call the planner.
type Driver interface {
	Fetch(request uint32, source int, method Method, payload []byte)
	Cancel(request uint32)
	Warn(message string)
	// Arrived says that a page has more announcements, or has been proved.
	Arrived(page *Page)
	// Dropped says that a page has come to nothing. Its batch is the driver's to recycle.
	Dropped(page *Page)
}

// Page is the announcements from just after one place on the chain through another.
type Page struct {
	After event.ID
	Batch *event.Batch
	// Proved is set, with Reached, once the whole reply has been checked.
	Proved  bool
	Reached event.ID
	// Skipped counts the ledgers that packs showed to be empty.
	Skipped int64
	// Gap marks ledgers that slid out of retention, and that a scan with no start does without.
	Gap bool
}

// Ledgers returns how many ledgers a proved page completes.
func (p *Page) Ledgers() int64 {
	if p.Gap {
		return 0
	}
	return int64(p.Reached.Complete() - p.After.Complete())
}

// Stats counts a planner's work.
type Stats struct {
	Requests, Retries, Bytes int64
	InFlight, PeakInFlight   int
}

// Planner plans one scan.
type Planner struct {
	Stats Stats

	config  Config
	driver  Driver
	pool    *event.Pool
	sources []*source // cheapest first
	clock   clock
	watch   watchdog

	queries    []*query
	passphrase string
	mark       event.Mark // the newest close time seen
	rpcTip     uint32     // the highest ledger that any RPC reply has claimed
	graceEnds  int64      // when to begin without the RPC servers that have not answered
	dates      dates

	begun    bool
	from, to uint32
	slidable uint32   // ledgers up to this one may slide away without an error
	position event.ID // everything up to here has been taken
	waiting  []*ledgerRange
	flying   map[uint32]*request
	proved   []*Page

	following follower
	slides    int // times that the start has slid
	undecoded int // lake objects that were searched and not decoded

	failure  *fault.Error
	failedAt event.ID

	lastRequest uint32
	readers     []*event.Reader
	templates   event.Templates
	buffers     [][]byte
}

// New returns a planner. The seed spreads its retries.
func New(config Config, driver Driver, pool *event.Pool, seed uint64) *Planner {
	p := &Planner{config: config, driver: driver, pool: pool, flying: map[uint32]*request{}, mark: config.Mark}
	p.clock.random = seed
	for kind := range Lake + 1 {
		for i, given := range config.Sources {
			if given.Kind == kind {
				p.sources = append(p.sources, newSource(i, given, &config))
			}
		}
	}
	p.describeSources()
	return p
}

// Step starts whatever is due. heldBytes is the memory of the proved pages that have not been popped.
func (p *Planner) Step(heldBytes int) {
	if p.stopped() {
		return
	}
	p.expireRequests()
	if !p.begun && !p.stopped() {
		p.begin()
	}
	if p.begun && p.config.Follow && p.failure == nil {
		p.follow()
	}
	p.startQueries()
	if p.begun {
		p.startRanges(heldBytes)
	}
	p.checkProgress()
}

// stopped reports whether a failure has left nothing to fetch.
func (p *Planner) stopped() bool {
	return p.failure != nil && len(p.waiting)+len(p.flying)+len(p.queries) == 0
}

// Head returns the next page in chain order, if it has been proved.
func (p *Planner) Head() *Page {
	if len(p.proved) > 0 && p.proved[0].After == p.position {
		return p.proved[0]
	}
	return nil
}

// Pop moves the scan past the head page.
func (p *Planner) Pop() {
	page := p.proved[0]
	p.proved[0], p.proved = nil, p.proved[1:]
	if page.Gap {
		p.slideTo(page.Reached.Ledger() + 1)
	}
	p.position = page.Reached
}

// Outcome reports whether the scan is over, and how it failed if it did.
func (p *Planner) Outcome() (over bool, err *fault.Error) {
	if p.failure != nil {
		return p.position == p.failedAt, p.failure
	}
	return p.CaughtUp() && (!p.config.Follow || p.config.To != 0 && p.to >= p.config.To), nil
}

// CaughtUp reports whether every ledger that is known to exist has been taken.
func (p *Planner) CaughtUp() bool { return p.begun && p.position.Complete() >= p.to }

// Range returns the ledgers that this run covers, or zeros until it has begun.
func (p *Planner) Range() (from, to uint32) { return p.from, p.to }

// Complete returns the last ledger of the pages that have been popped.
func (p *Planner) Complete() uint32 {
	if !p.begun {
		return 0
	}
	return p.position.Complete()
}

// Passphrase returns the sources' network, if it was asked for.
func (p *Planner) Passphrase() string { return p.passphrase }

// Mark returns the newest close time seen, by which a later run can notice a reset.
func (p *Planner) Mark() event.Mark { return p.mark }

// Stop cancels every request.
func (p *Planner) Stop() {
	for _, r := range p.requestsWhere(func(*request) bool { return true }) {
		p.drop(r)
	}
	p.waiting, p.queries = nil, nil
}

// abort fails the scan at the end of what has been proved without a break.
func (p *Planner) abort(err *fault.Error) {
	at := p.position
	for _, page := range p.proved {
		if page.After == at {
			at = page.Reached
		}
	}
	p.failAt(at, err)
	p.Stop()
}

// failAt fails the scan at a place. All that lies before it is still fetched and delivered.
func (p *Planner) failAt(at event.ID, err *fault.Error) {
	if p.failure != nil && !at.Before(p.failedAt) {
		return
	}
	p.failure, p.failedAt = err, at
	p.waiting = slices.DeleteFunc(p.waiting, func(r *ledgerRange) bool { return !r.after.Before(at) })
	for _, r := range p.requestsWhere(func(r *request) bool { return r.ledgers != nil && !r.ledgers.after.Before(at) }) {
		p.drop(r)
	}
	for n := len(p.proved) - 1; n >= 0 && !p.proved[n].After.Before(at); n-- {
		p.driver.Dropped(p.proved[n])
		p.proved = p.proved[:n]
	}
}

// prove files a page, and puts what is left of its range back to wait.
func (p *Planner) prove(page *Page, r *ledgerRange, reached event.ID) {
	page.Proved, page.Reached = true, reached
	at := len(p.proved)
	for at > 0 && page.After.Before(p.proved[at-1].After) {
		at--
	}
	p.proved = slices.Insert(p.proved, at, page)
	if reached.Complete() < r.last {
		r.after, r.effort = reached, effort{}
		p.wait(r)
	}
	p.progressed()
	p.driver.Arrived(page)
}
