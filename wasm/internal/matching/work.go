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
	// Hits are in order of record, and then of recipient. The caller may take them off the front.
	Hits []Hit
	// Done is set once every announcement has been matched. The batch may then hold only the hits.
	Done bool

	// runs are the recipients that it is matched against, and recipients counts them.
	runs       []Run
	recipients int

	// The current slice is the records from start up to end. Those before it have been dealt for every recipient.
	start, end int
	// cost is what the current slice costs for one recipient.
	cost int
	// left is the recipients that have yet to be dealt the current slice. It is empty while the slice may still grow.
	left []Run
	// jobs are the part's running jobs, in the order that they were dealt.
	jobs []*runningJob
	// heldBytes is the part's share of Pipeline.HeldBytes. It is zero until the part is whole.
	heldBytes int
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

// Includes reports whether the part is matched against some recipients.
func (w *Work) Includes(runs []Run) bool {
	for _, run := range runs {
		at := sort.Search(len(w.runs), func(i int) bool { return w.runs[i].End >= run.End })
		if at == len(w.runs) || w.runs[at].First > run.First {
			return false
		}
	}
	return true
}

// addHit inserts a hit in order. It searches from the back, since jobs mostly end in the order that they began.
func (w *Work) addHit(found Hit) {
	at := len(w.Hits)
	for ; at > 0; at-- {
		earlier := &w.Hits[at-1]
		if earlier.Record < found.Record {
			break
		}
		if earlier.Record == found.Record && earlier.Recipient < found.Recipient {
			break
		}
	}
	w.Hits = list.Insert(w.Hits, at, found)
}

// trim forgets the records that were cut off a part as it became whole.
func (w *Work) trim() {
	length := w.Part.Batch.Len()
	w.Hits = slices.DeleteFunc(w.Hits, func(found Hit) bool { return found.Record >= length })
	w.end = min(w.end, length)
	if w.start >= length {
		w.start = length
		w.left = nil
	}
}

// keepHits replaces the part's batch with one of its hits alone. It returns the old batch, or nil if that stays.
func (w *Work) keepHits() *event.Batch {
	whole := w.Part.Batch
	// When most of a large part is hits, a copy would save nothing.
	const fewRecords = 64
	mostlyHits := 2*len(w.Hits) > whole.Len()
	if mostlyHits && whole.Len() > fewRecords {
		return nil
	}
	w.Part.Batch = &event.Batch{Counts: whole.Counts}
	for i := range w.Hits {
		w.Part.Batch.Copy(whole, w.Hits[i].Record)
		w.Hits[i].Record = i
	}
	return whole
}
