package scan

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/job"
)

// A job takes about 8 ms under V8: long enough to fill the kernels' vectors and
// to dwarf a message to a worker, and short enough to keep a page responsive.
// Costs count public tags.
const (
	jobCost = 40000
	// maxJobRecipients is enough to repay the work on a record that its recipients share.
	maxJobRecipients = 256
)

// recordCosts gives the cost of one record for one recipient, by tags and by scheme.
var recordCosts = [...][2]int{job.Auto: {160, 3}, job.Public: {2, 2}, job.Legacy: {155, 155}, job.Ignore: {200, 200}}

func recordCost(tags job.Tags, record *job.Record) int { return recordCosts[tags][(record.Scheme-1)&1] }

type runningJob struct {
	work       *work // nil once its page has been dropped
	start, end int
}

// dealer cuts pages into jobs.
type dealer struct {
	queue   []*work // pages not yet wholly matched, in chain order
	running map[uint32]*runningJob
	lastJob uint32
	encoded []byte
}

// dealJobs keeps the host supplied, from the earliest pages first.
func (s *Scan) dealJobs() {
	if s.settings.fetchOnly {
		return
	}
	for _, w := range s.queue {
		for len(s.running) < s.settings.jobs && s.sliceReady(w) {
			s.deal(w)
		}
	}
}

// sliceReady extends a page's next slice of records, and reports whether it is worth a job.
func (s *Scan) sliceReady(w *work) bool {
	if w.recipient > 0 {
		return true
	}
	records, budget := w.page.Batch.Records, jobCost/min(len(s.metaAddresses), maxJobRecipients)
	end, cost := w.end, w.cost
	for ; end < len(records) && cost < budget; end++ {
		cost += recordCost(s.settings.tags, &records[end])
	}
	w.end, w.cost = end, cost
	if w.page.Proved {
		return end > w.start
	}
	// A page that is still arriving may yet be dropped, but an idle CPU has nothing to lose.
	return !s.settings.Sequential && (cost >= budget || len(s.running) == 0 && cost >= budget/4)
}

func (s *Scan) deal(w *work) {
	first, end := w.recipient, min(w.recipient+maxJobRecipients, len(s.metaAddresses))
	running := &runningJob{w, w.start, w.end}
	s.lastJob++
	s.running[s.lastJob], w.jobs = running, append(w.jobs, running)
	s.encoded = job.Job{Tags: s.settings.tags, First: first, End: end, Records: w.page.Batch.Records[w.start:w.end]}.Append(s.encoded[:0])
	if w.recipient = end; end == len(s.metaAddresses) {
		w.start, w.cost, w.recipient = w.end, 0, 0
	}
	s.host.RunJob(s.lastJob, s.encoded)
}

func (s *Scan) takeResult(id uint32, result []byte) {
	running := s.running[id]
	delete(s.running, id)
	if running == nil || running.work == nil {
		return
	}
	w := running.work
	hits, ok := job.ParseHits(result)
	for i := range hits {
		found := hit{running.start + hits[i].Record(), hits[i].Recipient(), hits[i].Key}
		ok = ok && uint(hits[i].Record()) < uint(running.end-running.start) && uint(found.recipient) < uint(len(s.metaAddresses))
		if ok && w.page.Batch.Pays(found.record, &found.key) {
			w.addHit(found)
		}
	}
	if !ok {
		s.end(fault.New(fault.Engine, "a worker returned a malformed result. Scan again"))
		return
	}
	done := slices.Index(w.jobs, running)
	w.jobs = slices.Delete(w.jobs, done, done+1)
	s.settle(w)
}

func (w *work) addHit(found hit) {
	at := len(w.hits)
	for ; at > 0; at-- {
		if earlier := &w.hits[at-1]; earlier.record < found.record || earlier.record == found.record && earlier.recipient < found.recipient {
			break
		}
	}
	w.hits = slices.Insert(w.hits, at, found)
}
