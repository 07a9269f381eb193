package scan

import (
	"slices"
	"unsafe"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/plan"
)

// hit is an announcement of a page, by its index, that pays a recipient.
type hit struct {
	record, recipient int
	key               [32]byte
}

// work is a page on its way through matching and delivery.
type work struct {
	page *plan.Page

	// The records before start are in jobs for every recipient. Those from start
	// to end cost this much for one, and are in jobs for the recipients before recipient.
	start, end, cost, recipient int
	jobs                        []*runningJob

	hits []hit // in order, and not yet delivered
	// reduced is set once every record has been matched, and the batch holds only the hits.
	reduced bool
	// delivered counts the announcements delivered, when there are no keys.
	delivered int
	heldBytes int
}

// matched returns how many records, from the first, have been matched for every recipient.
func (w *work) matched() int {
	if w.reduced {
		return w.page.Batch.Len()
	}
	if len(w.jobs) > 0 {
		return w.jobs[0].start
	}
	return w.start
}

func (s *Scan) arrived(page *plan.Page) {
	w := s.works[page]
	if w == nil {
		w = &work{page: page}
		s.works[page] = w
		at := len(s.queue)
		for at > 0 && page.After.Before(s.queue[at-1].page.After) {
			at--
		}
		s.queue = slices.Insert(s.queue, at, w)
	}
	s.settle(w)
}

// settle reduces a proved page to its hits once it has been matched, so that
// it costs next to nothing while it waits for earlier pages.
func (s *Scan) settle(w *work) {
	page := w.page
	if !page.Proved {
		return
	}
	if !w.reduced && (s.settings.fetchOnly || w.matched() == page.Batch.Len()) {
		w.reduced = true
		s.unqueue(w)
		s.count(page)
		if !s.settings.fetchOnly {
			page.Batch = s.keepHits(w)
		}
	}
	held := page.Batch.Footprint() + cap(w.hits)*int(unsafe.Sizeof(hit{}))
	s.heldBytes += held - w.heldBytes
	w.heldBytes = held
}

func (s *Scan) keepHits(w *work) *event.Batch {
	whole := w.page.Batch
	// When much of a page is hits, a copy would save nothing.
	if 2*len(w.hits) > whole.Len() && whole.Len() > 64 {
		return whole
	}
	kept := &event.Batch{}
	for i := range w.hits {
		kept.Copy(whole, w.hits[i].record)
		w.hits[i].record = i
	}
	s.pool.Put(whole)
	return kept
}

func (s *Scan) unqueue(w *work) {
	if i := slices.Index(s.queue, w); i >= 0 {
		s.queue = slices.Delete(s.queue, i, i+1)
	}
}

// release forgets a page that has been delivered or dropped.
func (s *Scan) release(page *plan.Page) {
	if w := s.works[page]; w != nil {
		delete(s.works, page)
		s.unqueue(w)
		s.heldBytes -= w.heldBytes
		for _, job := range w.jobs {
			job.work = nil
		}
	}
	s.pool.Put(page.Batch)
}
