package scan

import (
	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// The kinds of delivery. See docs/architecture.md.
const (
	kindMatch = iota
	kindAnnouncement
	kindCheckpoint
	kindProgress
	kindWarning
	kindDone
	kindFailed
)

// The most that may wait for the caller.
const (
	maxUntaken      = 1024
	maxUntakenBytes = 1 << 20
)

// payment identifies a payment within its transaction.
type payment struct {
	recipient int
	key       [32]byte
}

// outbox is what has been delivered, and what the caller has yet to take.
type outbox struct {
	renderer     event.Renderer
	untaken      []int // sizes
	untakenBytes int

	// complete is the last ledger whose matches have all been delivered.
	complete   uint32
	checkpoint checkpoint
	// checkpointAt counts the untaken deliveries up to the last checkpoint.
	checkpointAt         int
	matchSinceCheckpoint bool

	// reported holds the payments delivered from the current transaction.
	transaction uint64
	reported    map[payment]bool
}

func (s *Scan) deliver(kind uint32, data []byte) {
	s.untaken, s.untakenBytes = append(s.untaken, len(data)), s.untakenBytes+len(data)
	s.host.Deliver(kind, data)
}

func (o *outbox) hasCredit() bool {
	return len(o.untaken) < maxUntaken && o.untakenBytes < maxUntakenBytes
}

func (o *outbox) credit(count int) {
	count = min(count, len(o.untaken))
	for _, size := range o.untaken[:count] {
		o.untakenBytes -= size
	}
	o.untaken = o.untaken[:copy(o.untaken, o.untaken[count:])]
	o.checkpointAt = max(o.checkpointAt-count, 0)
}

// deliverPages delivers all that chain order allows, and reports whether that finished a page.
func (s *Scan) deliverPages() (finished bool) {
	s.complete = max(s.complete, s.planner.Complete())
	for page := s.planner.Head(); page != nil && s.deliverPage(s.works[page]); page = s.planner.Head() {
		s.planner.Pop()
		s.release(page)
		s.complete, finished = s.planner.Complete(), true
		if s.passed += page.Ledgers(); page.Gap { // the range covered starts anew
			s.ledgers, s.passed = s.ledgers-s.passed, 0
		}
	}
	return finished
}

func (s *Scan) deliverPage(w *work) (whole bool) {
	batch := w.page.Batch
	if s.settings.fetchOnly {
		for ; w.delivered < batch.Len(); w.delivered++ {
			if s.reach(batch, w.delivered); !s.hasCredit() {
				return false
			}
			s.deliver(kindAnnouncement, s.renderer.Announcement(batch, w.delivered))
		}
		return true
	}
	matched := w.matched()
	for ; len(w.hits) > 0 && w.hits[0].record < matched; w.hits = w.hits[1:] {
		if !s.hasCredit() {
			return false
		}
		s.deliverMatch(batch, &w.hits[0])
	}
	if !w.reduced {
		s.reach(batch, matched)
	}
	return w.reduced
}

// reach notes that everything before announcement i of the head page has been delivered.
func (s *Scan) reach(batch *event.Batch, i int) {
	if ledger := batch.Places[i].ID().Ledger(); ledger > 0 {
		s.complete = max(s.complete, ledger-1)
	}
}

func (s *Scan) deliverMatch(batch *event.Batch, found *hit) {
	if transaction := batch.Places[found.record].ID().Transaction(); transaction != s.transaction || s.reported == nil {
		s.transaction, s.reported = transaction, map[payment]bool{}
	}
	paid := payment{found.recipient, found.key}
	if s.reported[paid] {
		return
	}
	s.reported[paid] = true
	// A checkpoint between matches lets a slow caller keep what it has done.
	if s.reach(batch, found.record); s.matchSinceCheckpoint {
		s.deliverCheckpoint()
	}
	s.deliver(kindMatch, s.renderer.Match(batch, found.record, &found.key, s.metaAddresses[found.recipient]))
	s.matches++
	s.matchSinceCheckpoint = true
}

func (s *Scan) deliverCheckpoint() {
	from, _ := s.planner.Range()
	c := &s.checkpoint
	if !s.settings.checkpoints || from == 0 || s.complete < from || s.complete <= c.ledger {
		return
	}
	if s.settings.Resume == nil {
		c.from = from
	}
	if c.network == "" {
		c.network = fingerprint(s.planner.Passphrase())
	}
	c.ledger, c.mark = s.complete, s.planner.Mark()
	encoded, _ := c.encode()
	s.deliver(kindCheckpoint, encoded)
	s.checkpointAt, s.matchSinceCheckpoint = len(s.untaken), false
}

// end makes the last deliveries.
func (s *Scan) end(err *fault.Error) {
	if s.over {
		return
	}
	s.over = true
	s.planner.Stop()
	s.deliverCheckpoint()
	if err == nil && !s.following {
		s.warnIfNoneSeen()
	}
	s.deliverProgress()
	if err == nil {
		s.deliver(kindDone, nil)
		return
	}
	switch from, _ := s.planner.Range(); {
	case s.settings.Resume != nil && from != 0, from != 0 && s.complete >= from:
		err.CompleteLedger = s.complete
		err.Message += ". The last complete ledger is " + text.Int(s.complete)
	case from != 0:
		err.Message += ". No ledger from " + text.Int(from) + " on is complete"
	}
	s.deliver(kindFailed, err.JSON())
}
