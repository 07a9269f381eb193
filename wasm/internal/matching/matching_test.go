package matching

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
)

// script is a pipeline with two workers. It ignores tags, so that a job for one recipient takes 200 records.
type script struct {
	*Pipeline
	t     *testing.T
	dealt []string
}

func newScript(t *testing.T, config Config) *script {
	s := &script{t: t}
	config.Tags, config.Jobs, config.Pool = job.Ignore, 2, &event.Pool{}
	config.RunJob = func(id uint32, data []byte) {
		j, _ := job.Parse(data)
		s.dealt = append(s.dealt, fmt.Sprintf("job %d: %d of ledger %d for %d-%d", id, len(j.Records), j.Records[0].R[0], j.First, j.End-1))
	}
	s.Pipeline = New(config)
	return s
}

// add starts a part, all of whose announcements name the zero key.
func (s *script) add(ledger uint32, records int, whole bool) *event.Part {
	part := &event.Part{Ledgers: span.Span{From: ledger, To: ledger}, Batch: &event.Batch{}}
	s.grow(part, records, whole)
	return part
}

func (s *script) grow(part *event.Part, records int, whole bool) {
	for b := part.Batch; b.Len() < records; b.Counts.Seen++ {
		b.Places = append(b.Places, event.Place{Index: uint32(b.Len())})
		b.Records = append(b.Records, job.Record{R: [32]byte{byte(part.Ledgers.From)}, Scheme: 1})
	}
	part.Whole = whole
	s.Changed(part)
}

func (s *script) expectJobs(want ...string) {
	s.t.Helper()
	if s.Deal(); !slices.Equal(s.dealt, want) {
		s.t.Fatalf("dealt %q, want %q", s.dealt, want)
	}
	s.dealt = nil
}

func (s *script) finishJob(id uint32, hits ...job.Hit) {
	s.t.Helper()
	if err := s.TakeResult(id, job.EncodeHits(hits)); err != nil {
		s.t.Fatal(err)
	}
}

// expectWork names each hit by its announcement's first index and its recipient.
func (s *script) expectWork(part *event.Part, want string) {
	s.t.Helper()
	w := Of(part)
	got := fmt.Sprintf("%d of %d matched", w.Matched(), part.Batch.Len())
	if w.Done {
		got = fmt.Sprintf("done, %d of %d kept", part.Batch.Len(), part.Batch.Counts.Seen)
	}
	for _, found := range w.Hits {
		got += fmt.Sprintf(", %d pays %d", part.Batch.Places[found.Record].Index, found.Recipient)
	}
	if got != want {
		s.t.Fatalf("%s, want %s", got, want)
	}
}

func hit(record, recipient int) job.Hit { return job.NewHit(record, recipient, [32]byte{}) }

func TestAPartIsReducedToItsHitsInOrder(t *testing.T) {
	s := newScript(t, Config{Recipients: Everyone(1)})
	part := s.add(1, 450, true)
	whole := s.HeldBytes()
	s.expectJobs("job 1: 200 of ledger 1 for 0-0", "job 2: 200 of ledger 1 for 0-0")
	s.finishJob(2, hit(5, 0))
	s.expectWork(part, "0 of 450 matched, 205 pays 0")
	s.expectJobs("job 3: 50 of ledger 1 for 0-0")
	s.finishJob(1, hit(7, 0), job.NewHit(8, 0, [32]byte{1})) // the second is not the key that was announced
	s.expectWork(part, "400 of 450 matched, 7 pays 0, 205 pays 0")
	s.finishJob(3)
	s.expectWork(part, "done, 2 of 450 kept, 7 pays 0, 205 pays 0")

	reduced := s.HeldBytes()
	if s.Discard(part); reduced == 0 || reduced > whole/10 || s.HeldBytes() != 0 {
		t.Errorf("it held %d bytes, then %d, then %d", whole, reduced, s.HeldBytes())
	}
}

func TestTheMostUrgentPartGoesFirst(t *testing.T) {
	for order, want := range map[span.Order][]string{
		span.OldestFirst: {"job 1: 9 of ledger 1 for 0-0", "job 2: 9 of ledger 2 for 0-0"},
		span.NewestFirst: {"job 1: 9 of ledger 3 for 0-0", "job 2: 9 of ledger 2 for 0-0"},
	} {
		s := newScript(t, Config{Recipients: Everyone(1), Order: order})
		for _, ledger := range []uint32{2, 3, 1} {
			s.add(ledger, 9, true)
		}
		s.expectJobs(want...)
	}
}

func TestManyRecipientsTakeSeveralJobs(t *testing.T) {
	s := newScript(t, Config{Recipients: Everyone(300)})
	part := s.add(1, 1, true)
	s.expectJobs("job 1: 1 of ledger 1 for 0-255", "job 2: 1 of ledger 1 for 256-299")
	s.finishJob(2, hit(0, 299))
	s.expectWork(part, "0 of 1 matched, 0 pays 299")
	s.finishJob(1, hit(0, 3))
	s.expectWork(part, "done, 2 of 1 kept, 0 pays 3, 0 pays 299")
}

func TestAPartIsMatchedAsItArrives(t *testing.T) {
	s := newScript(t, Config{Recipients: Everyone(1)})
	part := s.add(1, 49, false)
	s.expectJobs()
	s.grow(part, 50, false) // a quarter of a job is enough for an idle CPU
	s.expectJobs("job 1: 50 of ledger 1 for 0-0")
	s.grow(part, 249, false)
	s.expectJobs()
	s.grow(part, 250, false)
	s.expectJobs("job 2: 200 of ledger 1 for 0-0")

	sequential := newScript(t, Config{Recipients: Everyone(1), Sequential: true})
	sequential.add(1, 250, false)
	sequential.expectJobs()
}

func TestAPartThatIsCutLosesTheHitsBeyondTheCut(t *testing.T) {
	s := newScript(t, Config{Recipients: Everyone(1)})
	part := s.add(1, 400, false)
	s.expectJobs("job 1: 200 of ledger 1 for 0-0", "job 2: 200 of ledger 1 for 0-0")
	s.finishJob(2, hit(0, 0))
	part.Batch.Records, part.Batch.Places, part.Batch.Counts.Seen = part.Batch.Records[:100], part.Batch.Places[:100], 100
	s.grow(part, 100, true)
	s.finishJob(1, hit(99, 0), hit(100, 0))
	s.expectWork(part, "done, 1 of 100 kept, 99 pays 0")
}

func TestTheJobsOfADiscardedPartKeepTheirWorkersUntilTheyEnd(t *testing.T) {
	s := newScript(t, Config{Recipients: Everyone(1)})
	discarded := s.add(1, 600, false)
	s.expectJobs("job 1: 200 of ledger 1 for 0-0", "job 2: 200 of ledger 1 for 0-0")
	s.Discard(discarded)
	s.add(2, 9, true)
	s.expectJobs()
	s.finishJob(1, hit(0, 0))
	s.expectJobs("job 3: 9 of ledger 2 for 0-0")
	s.expectWork(discarded, "done, 600 of 600 kept")
}

func TestWithNoRecipientsAPartIsKeptWhole(t *testing.T) {
	s := newScript(t, Config{Recipients: Everyone(0)})
	part := s.add(1, 450, true)
	s.expectJobs()
	s.expectWork(part, "done, 450 of 450 kept")
}

func TestAMalformedResultFails(t *testing.T) {
	for name, result := range map[string][]byte{
		"cut short":         {1, 2, 3},
		"no such record":    job.EncodeHits([]job.Hit{hit(9, 0)}),
		"no such recipient": job.EncodeHits([]job.Hit{hit(0, 1)}),
	} {
		s := newScript(t, Config{Recipients: Everyone(1)})
		s.add(1, 9, true)
		s.Deal()
		if err := s.TakeResult(1, result); err == nil || err.Code != fault.Engine {
			t.Errorf("%s: %v", name, err)
		}
	}
}
