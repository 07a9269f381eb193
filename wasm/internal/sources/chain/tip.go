package chain

import "github.com/stealthscan/stealthscan/wasm/internal/format/event"

// Skew is how many ledgers apart the nodes behind one URL may be. A node that is further back is behind.
const Skew = 8

// Tip is the newest ledger that a source has named. It is only a claim, so it can be taken back.
//
// A reply that names a lower tip usually comes from a node that is behind, so one such denial changes nothing.
type Tip struct {
	// Ledger is zero until a source has named one.
	Ledger uint32

	// closedAt is the close time that came with Ledger, or zero. namedAt is when that reply came. Both are Unix seconds.
	closedAt, namedAt int64
	// denials counts the replies that have named a lower tip since one named this. The first came at deniedAt, by the core's clock.
	denials  int
	deniedAt int64
}

// Affirm takes in a latest ledger that is at least the tip. wall is the Unix time in milliseconds.
func (t *Tip) Affirm(latest event.Mark, wall int64) {
	if latest.Ledger > t.Ledger {
		t.Ledger = latest.Ledger
		t.closedAt = latest.Time
		t.namedAt = wall / 1000
	}
	t.denials = 0
}

// Deny takes in a latest ledger below the tip, from a request that began after the tip was named.
func (t *Tip) Deny(now int64) {
	if t.denials == 0 {
		t.deniedAt = now
	}
	t.denials++
}

// IsDisprovedBy reports whether a lower tip shows this one to be false: it is well below, and yet
// closed no earlier than this one is said to have. A node that is behind gives an earlier time.
func (t *Tip) IsDisprovedBy(latest event.Mark, wall int64) bool {
	const enoughDenials = 3
	if t.denials < enoughDenials || latest.Ledger+Skew >= t.Ledger {
		return false
	}
	if t.closedAt != 0 && latest.Time >= t.closedAt {
		return true
	}
	// A false tip may come with no time, or with one that is yet to come. Our own clock stands in for that,
	// unless it is slow: by a slow clock, a node that is behind would seem to be up to date.
	clockIsSlow := latest.Time > wall/1000+UsualPace
	return latest.Time >= t.namedAt && !clockIsSlow
}

// IsForsaken reports whether every reply has denied the tip for so long that it is not worth waiting for.
func (t *Tip) IsForsaken(now int64) bool {
	const patience = 60_000
	return t.denials > 0 && now-t.deniedAt >= patience
}
