package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/small/list"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// task is ledgers that have yet to be proved.
type task struct {
	ledgers span.Span
	health.Effort
	// draft is the start of its first ledger, or nil.
	draft *source.Draft
	// After a failure, narrowed asks for less the next time, and outdated waits for the source's new facts.
	narrowed, outdated bool
	// harm is the file that it last found absent or damaged, or nil.
	harm *unreadable

	// These are of its latest call.
	member  *health.Member
	request *fetch.Request
	memory  int
}

// queue is the waiting tasks, the most urgent first.
type queue struct {
	order span.Order
	tasks []*task
}

func (q *queue) insert(t *task) {
	at := len(q.tasks)
	for at > 0 && q.order.Rank(t.ledgers) < q.order.Rank(q.tasks[at-1].ledgers) {
		at--
	}
	q.tasks = list.Insert(q.tasks, at, t)
}

// add joins ledgers to the untried tasks beside them, so that neither an outage nor a narrowing leaves many small ones.
func (q *queue) add(ledgers span.Span) {
	q.tasks = slices.DeleteFunc(q.tasks, func(t *task) bool {
		joins := t.member == nil && t.Misses == 0 && t.draft == nil && (t.ledgers.To+1 == ledgers.From || ledgers.To+1 == t.ledgers.From)
		if joins {
			ledgers = span.Span{From: min(ledgers.From, t.ledgers.From), To: max(ledgers.To, t.ledgers.To)}
		}
		return joins
	})
	q.insert(&task{ledgers: ledgers})
}

// putBack adds what a reply left unproved. A draft's ledger starts a task of its own.
func (q *queue) putBack(rest span.Set, draft *source.Draft) {
	for _, ledgers := range rest {
		if draft != nil && ledgers.Has(draft.Ledger) {
			q.insert(&task{ledgers: span.Span{From: draft.Ledger, To: ledgers.To}, draft: draft})
			ledgers.To = draft.Ledger - 1
		}
		if !ledgers.Empty() {
			q.add(ledgers)
		}
	}
}

// carve takes a piece out of a task. The piece keeps the task's history, and the rest starts afresh.
func (q *queue) carve(at int, piece span.Span) *task {
	t := q.tasks[at]
	q.tasks = slices.Delete(q.tasks, at, at+1)
	rest := span.Set{t.ledgers}.Without(piece)
	if t.ledgers = piece; t.draft == nil || piece.Has(t.draft.Ledger) {
		q.putBack(rest, nil)
	} else {
		q.putBack(rest, t.draft)
		t.draft = nil
	}
	return t
}

// remove takes out all that waits of some ledgers.
func (q *queue) remove(ledgers span.Span) (removed []*task) {
	for {
		at := slices.IndexFunc(q.tasks, func(t *task) bool { return !t.ledgers.Within(ledgers).Empty() })
		if at < 0 {
			return removed
		}
		removed = append(removed, q.carve(at, q.tasks[at].ledgers.Within(ledgers)))
	}
}

// exhaustMisses keeps the task that starts at a ledger from asking again and again for it, should it leave the window too.
func (q *queue) exhaustMisses(ledger uint32) {
	for _, t := range q.tasks {
		if t.ledgers.From == ledger {
			t.Misses = health.MaxMisses
		}
	}
}

func (q *queue) ledgers() (count uint32) {
	for _, t := range q.tasks {
		count += t.ledgers.Len()
	}
	return count
}
