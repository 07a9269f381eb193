package inbox

// queue counts what has passed through it, so that a ticket can wait for all that came before.
type queue[T any] struct {
	items []T
	taken int
}

func (q *queue[T]) add(item T) { q.items = append(q.items, item) }

func (q *queue[T]) isEmpty() bool { return len(q.items) == 0 }

// end returns what taken will be once the present items have been taken.
func (q *queue[T]) end() int { return q.taken + len(q.items) }

func (q *queue[T]) take(most int) []T {
	count := min(most, len(q.items))
	items := q.items[:count]
	q.items = q.items[count:]
	q.taken += count
	if q.isEmpty() {
		q.items = nil
	}
	return items
}
