package funds

import (
	"math/bits"

	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
)

// rechecks holds new payments whose accounts were absent, since an announcement may come before its funds.
//
// Those of one level are due together, twice as seldom as those of the level below, and each
// look moves a payment up. A level has room for few, so a flood of dust goes straight to the slow ones.
type rechecks struct {
	levels [recheckLevels]level
	// perRequest is how many payments one request takes.
	perRequest int
}

type level struct {
	payments []*tracked
	dueAt    int64
}

const (
	// firstPause is the lowest level's, in milliseconds. The highest level's is 9 hours.
	firstPause    = 2000
	recheckLevels = 15
)

// mayYetBePaid reports whether a payment's figure is from before its last announcement, or found no account within a day of it.
func mayYetBePaid(p *book.Payment) bool {
	last := p.LastLedger()
	return p.Funds.Ledger < last || p.Funds.Account == book.Absent && p.Funds.Ledger < last+chain.Day
}

// add has a payment wait, unless it does already. One that finds no room is left to a refresh.
func (r *rechecks) add(t *tracked, now int64) {
	// An older one starts higher up, where the pause is about a tenth of its age.
	age := max(t.Funds.Ledger, t.LastLedger()) - t.LastLedger()
	t.level = max(t.level, bits.Len32(age/8))
	for !t.waiting && t.level < recheckLevels {
		l := &r.levels[t.level]
		if len(l.payments) == 0 {
			l.dueAt = now + firstPause<<t.level
		}
		if len(l.payments) < r.perRequest<<(t.level/2) {
			t.waiting = true
			l.payments = append(l.payments, t)
		}
		t.level++
	}
}

// takeDue passes on the payments whose time has come, unless they have been paid meanwhile.
func (r *rechecks) takeDue(c *clock.Clock, take func(*tracked)) {
	for i := range r.levels {
		l := &r.levels[i]
		if len(l.payments) == 0 || !c.Await(l.dueAt) {
			continue
		}
		for _, t := range l.payments {
			t.waiting = false
			if mayYetBePaid(t.Payment) {
				take(t)
			}
		}
		l.payments = nil
	}
}
