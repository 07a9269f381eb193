// Package matching cuts parts into jobs as they arrive, and reduces each to its hits, so that it costs next
// to nothing while it waits for its turn. It holds no secret: jobs are matched by whichever instance the host picks.
package matching

import (
	"slices"
	"unsafe"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/small/list"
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

// Recipients picks those that the announcements of some ledgers are matched against, in rising order. With none, a part is only held.
type Recipients func(ledgers span.Span) []Run

// Everyone picks all of so many recipients.
func Everyone(count int) Recipients {
	return func(span.Span) []Run { return []Run{{First: 0, End: count}} }
}

// Config says what to match.
type Config struct {
	Recipients Recipients
	Tags       job.Tags
	// Jobs is how many the host accepts at once.
	Jobs int
	// Sequential matches a part only once it is whole.
	Sequential bool
	Order      span.Order
	Pool       *event.Pool
	RunJob     func(job uint32, data []byte)
}

type runningJob struct {
	id         uint32
	work       *Work // nil once its part has been discarded
	start, end int
	recipients Run
}

// Pipeline is a event.Parts.
type Pipeline struct {
	config    Config
	queue     []*Work // those that are not done, the most urgent first
	running   []*runningJob
	lastJob   uint32
	encoded   []byte
	heldBytes int
}

// New returns an empty pipeline.
func New(config Config) *Pipeline { return &Pipeline{config: config} }

// HeldBytes returns the memory of the whole parts that have not been discarded.
func (p *Pipeline) HeldBytes() int { return p.heldBytes }

// Changed implements event.Parts.
func (p *Pipeline) Changed(part *event.Part) {
	if part.Work == nil {
		w, at := p.newWork(part), len(p.queue)
		for at > 0 && p.config.Order.Rank(part.Ledgers) < p.config.Order.Rank(p.queue[at-1].Part.Ledgers) {
			at--
		}
		part.Work, p.queue = w, list.Insert(p.queue, at, w)
	}
	if w := Of(part); part.Whole {
		w.trim()
		p.settle(w)
	}
}

func (p *Pipeline) newWork(part *event.Part) *Work {
	w := &Work{Part: part, runs: p.config.Recipients(part.Ledgers)}
	for _, run := range w.runs {
		w.recipients += run.End - run.First
	}
	return w
}

// Discard implements event.Parts. It is also for a part that the caller has finished with.
func (p *Pipeline) Discard(part *event.Part) {
	if part.Work != nil {
		w := Of(part)
		p.finish(w)
		p.heldBytes -= w.heldBytes
	}
	p.config.Pool.Put(part.Batch)
}

func (p *Pipeline) finish(w *Work) {
	if at := slices.Index(p.queue, w); at >= 0 {
		p.queue = slices.Delete(p.queue, at, at+1)
	}
	for _, running := range w.jobs {
		running.work = nil
	}
	w.Done, w.jobs = true, nil
}

func (p *Pipeline) settle(w *Work) {
	if w.recipients == 0 {
		p.finish(w)
	} else if w.Matched() == w.Part.Batch.Len() {
		p.finish(w)
		if replaced := w.keepHits(); replaced != nil {
			p.config.Pool.Put(replaced)
		}
	}
	held := w.Part.Batch.Footprint() + cap(w.Hits)*int(unsafe.Sizeof(Hit{}))
	p.heldBytes += held - w.heldBytes
	w.heldBytes = held
}

// Deal keeps the host supplied with jobs, from the most urgent parts first.
func (p *Pipeline) Deal() {
	for _, w := range p.queue {
		for len(p.running) < p.config.Jobs && w.recipients > 0 {
			if ready := p.extendSlice(w); !ready {
				break
			}
			p.dealSlice(w)
		}
	}
}

// extendSlice extends a part's next slice of records, and reports whether it is worth a job.
func (p *Pipeline) extendSlice(w *Work) (ready bool) {
	if len(w.left) > 0 {
		return true
	}
	records, budget, costs := w.Part.Batch.Records, jobCost/min(w.recipients, maxJobRecipients), &recordCosts[p.config.Tags]
	end, cost := w.end, w.cost
	for ; end < len(records) && cost < budget; end++ {
		cost += costs[(records[end].Scheme-1)&1]
	}
	w.end, w.cost = end, cost
	if w.Part.Whole {
		return end > w.start
	}
	// A part that is still arriving may yet be discarded, but an idle CPU has nothing to lose.
	return !p.config.Sequential && (cost >= budget || len(p.running) == 0 && cost >= budget/4)
}

func (p *Pipeline) dealSlice(w *Work) {
	if len(w.left) == 0 {
		w.left = slices.Clone(w.runs)
	}
	first, end := w.left[0].First, min(w.left[0].First+maxJobRecipients, w.left[0].End)
	p.lastJob++
	running := &runningJob{p.lastJob, w, w.start, w.end, Run{first, end}}
	p.running, w.jobs = append(p.running, running), append(w.jobs, running)
	p.encoded = job.Job{Tags: p.config.Tags, First: first, End: end, Records: w.Part.Batch.Records[w.start:w.end]}.Append(p.encoded[:0])
	if w.left[0].First = end; end == w.left[0].End {
		w.left = w.left[1:]
	}
	if len(w.left) == 0 {
		w.start, w.cost = w.end, 0
	}
	p.config.RunJob(running.id, p.encoded)
}

// TakeResult takes what a job found.
func (p *Pipeline) TakeResult(id uint32, result []byte) *fault.Error {
	at := slices.IndexFunc(p.running, func(running *runningJob) bool { return running.id == id })
	if at < 0 {
		return nil
	}
	running := p.running[at]
	p.running = slices.Delete(p.running, at, at+1)
	w := running.work
	if w == nil {
		return nil
	}
	hits, ok := job.ParseHits(result)
	for i := range hits {
		found := Hit{running.start + hits[i].Record(), hits[i].Recipient(), hits[i].Key}
		ok = ok && uint(hits[i].Record()) < uint(running.end-running.start) && found.Recipient >= running.recipients.First && found.Recipient < running.recipients.End
		if ok && found.Record < w.Part.Batch.Len() && w.Part.Batch.Pays(found.Record, &found.Key) {
			w.addHit(found)
		}
	}
	if !ok {
		return fault.New(fault.Engine, "a worker returned a malformed result. Scan again")
	}
	done := slices.Index(w.jobs, running)
	if w.jobs = slices.Delete(w.jobs, done, done+1); w.Part.Whole {
		p.settle(w)
	}
	return nil
}
