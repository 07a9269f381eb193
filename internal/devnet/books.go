package devnet

import (
	"sync"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

// books is a chain's accounts. Planted payments are booked only once someone looks, since most tests and benchmarks want their events alone.
type books struct {
	mu     sync.Mutex
	ledger accounts.Ledger
	// unbooked are in the order of their ledgers.
	unbooked []*plot
	hasCast  bool
}

func (b *books) plant(p *plot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unbooked = append(b.unbooked, p)
}

// open returns the accounts, with every planted payment booked.
func (b *books) open() *accounts.Ledger {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.unbooked) > 0 && !b.hasCast {
		openCast(&b.ledger)
		b.hasCast = true
	}
	for _, p := range b.unbooked {
		p.book(&b.ledger)
	}
	b.unbooked = nil
	return &b.ledger
}
