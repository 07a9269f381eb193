package scan

import (
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/json"
	"github.com/stealthscan/stealthscan/wasm/internal/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

const progressInterval = 100

// tally counts the pages that have been wholly matched.
type tally struct {
	counts                    event.Counts
	ledgers, skipped, matches int64
	passed                    int64 // the part of ledgers that has been delivered

	progress   json.Object
	progressAt int64
	following  bool
}

func (t *tally) count(page *plan.Page) {
	t.counts.Add(page.Batch.Counts)
	t.ledgers += page.Ledgers()
	t.skipped += page.Skipped
}

// report delivers a checkpoint and progress when they are due, and the caller is keeping up.
func (s *Scan) report() {
	if !s.following && s.settings.Follow && s.planner.CaughtUp() {
		s.following, s.progressAt = true, 0
		s.warnIfNoneSeen()
	}
	if !s.hasCredit() {
		return
	}
	// One checkpoint at a time: a caller who is slow to save them gets fewer.
	if s.checkpointAt == 0 {
		s.deliverCheckpoint()
	}
	if from, _ := s.planner.Range(); from != 0 && s.planner.Now() >= s.progressAt {
		s.progressAt = s.planner.Now() + progressInterval
		s.deliverProgress()
	}
}

// warnIfNoneSeen leaves out a resumed scan, which often has nothing new.
func (s *Scan) warnIfNoneSeen() {
	if from, to := s.planner.Range(); s.counts.Seen == 0 && from <= to && s.settings.Resume == nil {
		s.deliver(kindWarning, []byte("ledgers "+text.Int(from)+" to "+text.Int(to)+" hold no announcement at all: the contract or the network may be wrong"))
	}
}

func (s *Scan) deliverProgress() {
	announcements, ledgers := s.counts.Seen, s.ledgers
	for _, w := range s.queue {
		if matched := int64(w.matched()); w.page.Proved {
			announcements += matched
			ledgers += w.page.Ledgers() * matched / int64(w.page.Batch.Len())
		}
	}
	from, to := s.planner.Range()
	stats, out := &s.planner.Stats, &s.progress
	out.Reset()
	out.Int("fromLedger", int64(from))
	out.Int("toLedger", int64(to))
	out.Int("completeLedger", int64(s.complete))
	out.Int("ledgers", ledgers)
	out.Int("skippedLedgers", s.skipped)
	out.Bool("following", s.following)
	out.Int("announcements", announcements)
	out.Int("malformed", s.counts.Malformed)
	out.Int("unknownScheme", s.counts.UnknownScheme)
	out.Int("matches", s.matches)
	out.Int("requests", stats.Requests)
	out.Int("retries", stats.Retries)
	out.Int("bytes", stats.Bytes)
	out.Int("queueDepth", int64(stats.InFlight))
	out.Int("peakQueueDepth", int64(stats.PeakInFlight))
	if s.settings.Indexing {
		var times []string
		for mark := range s.planner.Times {
			times = append(times, "["+text.Int(mark.Ledger)+","+text.Int(mark.Time)+"]")
		}
		out.String("passphrase", s.planner.Passphrase())
		out.Raw("times", "["+strings.Join(times, ",")+"]")
	}
	s.deliver(kindProgress, out.Close())
}
