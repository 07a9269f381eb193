package scan

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/matching"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// tracker knows how far a scan has got, and says so in checkpoints, progress and errors.
type tracker struct {
	session *session.Session
	line    *line
	// ledgers is the range of this run, or nil until it has begun.
	ledgers *span.Span
	// complete is the last ledger whose matches have all been delivered.
	complete  uint32
	following bool
	// end is the close time of the range's last ledger. It is out of date if it is of another ledger.
	end event.Mark
	// mark is the newest close time of a ledger that has passed, or of one that the checkpoint had.
	mark event.Mark

	saved   *checkpoint.Checkpoint
	resumed span.Span
	// saves is whether checkpoints are wanted, and savesEmpty whether one that covers nothing is.
	saves, savesEmpty bool
	// lastSave is the number of the latest checkpoint's delivery.
	lastSave int64
	// matchSinceSave means that a match has been delivered since that checkpoint.
	matchSinceSave bool

	// These count the pages that have passed.
	tally
	matches int64
	// progress is reused for each delivery of it. The next is due at progressAt.
	progress   json.Object
	progressAt int64
}

type tally struct {
	counts          event.Counts
	passed, skipped int64
}

// add counts a page, as far as it has been matched.
func (t *tally) add(p *page) {
	var matched, all int64
	for _, part := range p.Parts {
		all += part.Batch.Counts.Seen
		if w := matching.Of(part); w.Done {
			t.counts.Add(part.Batch.Counts)
			matched += part.Batch.Counts.Seen
		} else {
			t.counts.Seen += int64(w.Matched())
			matched += int64(w.Matched())
		}
	}
	if matched < all {
		t.passed += int64(p.Ledgers.Len()) * matched / all
	} else if p.kind != slid {
		t.passed += int64(p.Ledgers.Len())
		t.skipped += int64(p.Skipped)
	}
}

func (t *tracker) begin(ledgers *span.Span, savesEmpty bool) {
	t.ledgers = ledgers
	t.complete = ledgers.From - 1
	t.savesEmpty = savesEmpty && ledgers.Empty()
	t.noteEnd()
}

// noteEnd takes the time of the range's last ledger from the sources, which have just named it.
func (t *tracker) noteEnd() {
	t.end = event.Mark{Ledger: t.ledgers.To, Time: t.session.Sources.Dates.StatedTime(t.ledgers.To)}
}

// startFollowing has the user told at once that the scan has caught up.
func (t *tracker) startFollowing() {
	if !t.following {
		t.following = true
		t.progressAt = 0
	}
}

// reach notes that everything before an announcement has been delivered.
func (t *tracker) reach(place *event.Place) {
	if ledger := place.ID().Ledger(); ledger > 0 {
		t.complete = max(t.complete, ledger-1)
	}
}

// beforeMatch puts a checkpoint between two matches, which lets a slow caller keep what it has done.
func (t *tracker) beforeMatch(place *event.Place) {
	t.reach(place)
	if t.matchSinceSave {
		t.save()
	}
	t.matches++
	t.matchSinceSave = true
}

// pass notes that a page has been delivered whole.
func (t *tracker) pass(p *page) {
	t.complete = p.Ledgers.To
	if p.kind == slid {
		t.passed = 0 // the range covered starts anew
	}
	t.add(p)
	for _, mark := range p.Times {
		if mark.Ledger > t.mark.Ledger {
			t.mark = mark
		}
		if mark.Ledger == t.ledgers.To {
			t.end = mark
		}
	}
}

// report delivers a checkpoint and progress when they are due, and the caller is keeping up.
func (t *tracker) report() {
	const interval = 100
	outbox, now := t.session.Outbox, t.session.Clock.Now()
	if !outbox.HasRoom() {
		return
	}
	// One checkpoint at a time: a caller who is slow to save them gets fewer.
	if outbox.IsTaken(t.lastSave) {
		t.save()
	}
	if now >= t.progressAt {
		t.progressAt = now + interval
		t.deliverProgress()
	}
}

// save delivers a checkpoint, if it would say something new.
func (t *tracker) save() {
	c := t.saved
	if !t.saves || t.ledgers == nil || t.complete <= c.Covered.To {
		return
	}
	if t.complete < t.ledgers.From && !t.savesEmpty {
		return
	}
	status := t.session.Sources.Status()
	c.SetNetwork(status.Network)
	c.Covered = span.Span{From: cmp.Or(t.resumed.From, t.ledgers.From), To: t.complete}
	c.Mark = status.NewestTime(t.mark, t.complete)
	t.lastSave = t.session.Outbox.Put(wire.Checkpoint, c.Encode())
	t.matchSinceSave = false
}

func (t *tracker) deliverProgress() {
	var ledgers span.Span
	if t.ledgers != nil {
		ledgers = *t.ledgers
	}
	sum := t.tally
	for _, waiting := range t.line.pages {
		sum.add(waiting)
	}
	stats, out := &t.session.Client.Stats, &t.progress
	out.Reset()
	out.Int("fromLedger", int64(ledgers.From))
	out.Int("toLedger", int64(ledgers.To))
	if t.end.Ledger == ledgers.To && t.end.Time != 0 {
		out.String("toLedgerClosedAt", text.Time(t.end.Time))
	}
	out.Int("completeLedger", int64(t.complete))
	out.Int("ledgers", sum.passed)
	out.Int("skippedLedgers", sum.skipped)
	out.Int("resumedLedgers", int64(t.resumed.Len()))
	out.Bool("following", t.following)
	out.Int("announcements", sum.counts.Seen)
	out.Int("malformed", sum.counts.Malformed)
	out.Int("unknownScheme", sum.counts.UnknownScheme)
	out.Int("matches", t.matches)
	out.Int("requests", stats.Requests)
	out.Int("retries", stats.Retries)
	out.Int("bytes", stats.Bytes)
	out.Int("queueDepth", int64(stats.InFlight))
	out.Int("peakQueueDepth", int64(stats.PeakInFlight))
	t.session.Outbox.Put(wire.Progress, out.Close())
}

// place adds to an error how far the scan got.
func (t *tracker) place(err fault.Error) *fault.Error {
	switch {
	case t.ledgers == nil:
	case t.resumed.To != 0 || t.complete >= t.ledgers.From:
		err.CompleteLedger = t.complete
		err.Message += ". The last complete ledger is " + text.Int(t.complete)
	default:
		err.Message += ". No ledger from " + text.Int(t.ledgers.From) + " on is complete"
	}
	return &err
}
