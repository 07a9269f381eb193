package matching

import (
	"slices"
	"sort"

	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/list"
)

// Hit is an announcement of a part, by its index, that pays a recipient.
type Hit struct {
	Record, Recipient int
	Key               [32]byte
}

// Run is the recipients from First up to End.
type Run struct{ First, End int }

// Work is a part on its way through matching.
type Work struct {
	Part *event.Part
	// Hits are in order. The caller may take them off the front.
	Hits []Hit
	// Done is set once every announcement has been matched. The batch may then hold only the hits.
	Done bool

	// runs are the recipients that it is matched against, and recipients counts them.
	runs       []Run
	recipients int
	// The records before start are in jobs for all of them. Those from start
	// to end cost this much for one, and are in jobs for all but those left.
	start, end, cost int
	left             []Run
	jobs             []*runningJob
	heldBytes        int
}

// Of returns the work of a part that the pipeline has been told of.
func Of(part *event.Part) *Work { return part.Work.(*Work) }

// Matched returns how many announcements, from the first, have been matched for every recipient.
func (w *Work) Matched() int {
	if w.Done {
		return w.Part.Batch.Len()
	}
	if len(w.jobs) > 0 {
		return min(w.jobs[0].start, w.start)
	}
	return w.start
}

// Includes reports whether it is matched against a recipient.
func (w *Work) Includes(recipient int) bool {
	at := sort.Search(len(w.runs), func(i int) bool { return w.runs[i].End > recipient })
	return at < len(w.runs) && w.runs[at].First <= recipient
}

func (w *Work) addHit(found Hit) {
	at := len(w.Hits)
	for ; at > 0; at-- {
		if earlier := &w.Hits[at-1]; earlier.Record < found.Record || earlier.Record == found.Record && earlier.Recipient < found.Recipient {
			break
		}
	}
	w.Hits = list.Insert(w.Hits, at, found)
}

// trim forgets the records that were cut off a part as it became whole.
func (w *Work) trim() {
	length := w.Part.Batch.Len()
	w.Hits = slices.DeleteFunc(w.Hits, func(found Hit) bool { return found.Record >= length })
	if w.end = min(w.end, length); w.start >= length {
		w.start, w.left = length, nil
	}
}

// keepHits shrinks the batch to its hits, and returns the one that it replaced, or nil.
func (w *Work) keepHits() *event.Batch {
	whole := w.Part.Batch
	// When much of a part is hits, a copy would save nothing.
	if 2*len(w.Hits) > whole.Len() && whole.Len() > 64 {
		return nil
	}
	w.Part.Batch = &event.Batch{Counts: whole.Counts}
	for i := range w.Hits {
		w.Part.Batch.Copy(whole, w.Hits[i].Record)
		w.Hits[i].Record = i
	}
	return whole
}
