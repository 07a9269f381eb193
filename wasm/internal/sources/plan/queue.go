package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/list"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// task is wanted ledgers that have yet to be proved.
type task struct {
	ledgers   span.Span
	contracts source.Contracts
	priority  Priority
	health.Effort
	// draft is the start of its first ledger, or nil.
	draft *source.Draft

	// last is its latest call, and is zero if it has had none.
	last attempt
	// obstacle is set while no readable member has its ledgers.
	obstacle *obstacle
}

// attempt is one call for a task.
type attempt struct {
	member  *health.Member
	request *fetch.Request
	memory  int
	// askedTooMuch has the next call ask for less.
	askedTooMuch bool
	// awaitsWindow has the next call to this member wait until it has described itself again.
	awaitsWindow bool
	// harm is the file that the call found absent or damaged, or nil.
	harm *harm
}

// isFresh reports whether nothing is known of the task that joining it to another would lose.
func (t *task) isFresh() bool { return t.last.member == nil && t.draft == nil && t.obstacle == nil }

// queue is the waiting tasks, in the order in which their ledgers are needed. Each lies within one want.
type queue struct {
	order span.Order
	parts event.Parts
	tasks []*task
}

// insert adds a task. It joins a fresh one to the fresh ones beside it, so that neither an outage nor a narrowing leaves many small ones.
func (q *queue) insert(t *task) {
	if t.isFresh() {
		q.tasks = slices.DeleteFunc(q.tasks, t.absorb)
	}
	at := len(q.tasks)
	for at > 0 && q.order.Rank(t.ledgers) < q.order.Rank(q.tasks[at-1].ledgers) {
		at--
	}
	q.tasks = list.Insert(q.tasks, at, t)
}

// absorb takes on another task's ledgers, if the two can be one.
func (t *task) absorb(other *task) (absorbed bool) {
	touches := other.ledgers.To+1 == t.ledgers.From || t.ledgers.To+1 == other.ledgers.From
	if !touches || !other.isFresh() || other.contracts != t.contracts || other.priority != t.priority {
		return false
	}
	t.ledgers = span.Span{From: min(t.ledgers.From, other.ledgers.From), To: max(t.ledgers.To, other.ledgers.To)}
	return true
}

// absorbStragglers has a task take on the few ledgers that wait right behind it, though they have been tried before.
// Each would otherwise become a hole that costs a request of its own, and a slow node would never catch up.
func (q *queue) absorbStragglers(at int) {
	t := q.tasks[at]
	isPlain := func(t *task) bool {
		return t.draft == nil && t.obstacle == nil && t.Misses == 0 && !t.last.askedTooMuch && t.last.harm == nil
	}
	for isPlain(t) && at+1 < len(q.tasks) {
		next := q.tasks[at+1]
		joined := t.ledgers.Join(next.ledgers)
		touches := joined.Len() == t.ledgers.Len()+next.ledgers.Len()
		if !touches || !isPlain(next) || next.contracts != t.contracts || next.last.member == nil || joined.Len() > chain.TenMinutes {
			return
		}
		t.ledgers = joined
		q.tasks = slices.Delete(q.tasks, at+1, at+2)
	}
}

// insertWanted adds those ledgers of a task that are wanted, cut where their priority changes. The first of them keep the task's history.
func (q *queue) insertWanted(t *task, all wants) {
	first, draft := q.order.First(t.ledgers), t.draft
	for _, w := range all {
		if w.Contracts != t.contracts {
			continue
		}
		for _, ledgers := range w.Ledgers.Within(span.Set{t.ledgers}) {
			piece := &task{contracts: t.contracts}
			if ledgers.Has(first) {
				piece.Effort = t.Effort
				piece.last = t.last
			}
			piece.ledgers = ledgers
			piece.priority = w.Priority
			if draft != nil && ledgers.From == draft.Ledger {
				piece.draft = draft
				draft = nil
			}
			q.insert(piece)
		}
	}
	q.discard(draft)
}

// carve takes a piece out of a task. The piece keeps the task's history, and the rest starts afresh.
func (q *queue) carve(at int, piece span.Span) *task {
	t := q.tasks[at]
	q.tasks = slices.Delete(q.tasks, at, at+1)
	before, after := t.ledgers.Around(piece)
	if !before.Empty() {
		q.insert(&task{ledgers: before, contracts: t.contracts, priority: t.priority, draft: t.draft})
		t.draft = nil
	}
	if !after.Empty() {
		q.insert(&task{ledgers: after, contracts: t.contracts, priority: t.priority})
	}
	t.ledgers = piece
	return t
}

// takeOverlapping takes out the tasks that have any of a want's ledgers.
func (q *queue) takeOverlapping(w Want) []*task {
	var taken []*task
	for _, ledgers := range w.Ledgers {
		q.tasks = slices.DeleteFunc(q.tasks, func(t *task) bool {
			overlaps := t.contracts == w.Contracts && !t.ledgers.Within(ledgers).Empty()
			if overlaps {
				taken = append(taken, t)
			}
			return overlaps
		})
	}
	return taken
}

func (q *queue) discard(draft *source.Draft) {
	if draft != nil {
		q.discardParts(draft.Parts)
	}
}

func (q *queue) discardParts(parts []*event.Part) {
	for _, part := range parts {
		q.parts.Discard(part)
	}
}

func (q *queue) countLedgers() uint32 {
	var count uint32
	for _, t := range q.tasks {
		count += t.ledgers.Len()
	}
	return count
}
