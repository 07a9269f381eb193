package devnet

import "sync"

// trims records the ledgers that one server has dropped in the middle of a request.
type trims struct {
	mu    sync.Mutex
	count int
	// oldest is the ledger after the last one dropped.
	oldest uint32
}

// apply takes the dropped ledgers out of a view.
func (t *trims) apply(v *view) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.oldest > v.Oldest {
		v.dropBefore(t.oldest)
	}
}

// race drops a view's oldest ledger, unless limit have been dropped. The view loses its events, and still claims it.
func (t *trims) race(v *view, limit int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count < limit && t.oldest <= v.Oldest && v.Oldest < v.Latest {
		t.count++
		t.oldest = v.Oldest + 1
	}
	v.records = v.from(Position{Ledger: t.oldest})
}

// Trimmed counts the ledgers that TrimRaces has dropped so far.
func (s *Server) Trimmed() int {
	s.trims.mu.Lock()
	defer s.trims.mu.Unlock()
	return s.trims.count
}
