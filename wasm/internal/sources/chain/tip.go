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

	// claimedFor is the Unix time by which Ledger is said to have closed: its close time, or that of the reply if that is earlier.
	claimedFor int64
	// denials counts the replies that have named a lower tip since one named this. The first came at deniedAt, by the core's clock.
	denials  int
	deniedAt int64
}

// Affirm takes in a latest ledger that is at least the tip. wall is the Unix time in milliseconds.
func (t *Tip) Affirm(latest event.Mark, wall int64) {
	if latest.Ledger > t.Ledger {
		t.Ledger = latest.Ledger
		t.claimedFor = wall / 1000
		if latest.Time != 0 {
			t.claimedFor = min(t.claimedFor, latest.Time)
		}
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
func (t *Tip) IsDisprovedBy(latest event.Mark) bool {
	const enoughDenials = 3
	return t.denials >= enoughDenials && latest.Ledger+Skew < t.Ledger && latest.Time >= t.claimedFor
}

// IsForsaken reports whether every reply has denied the tip for so long that it is not worth waiting for.
func (t *Tip) IsForsaken(now int64) bool {
	const patience = 60_000
	return t.denials > 0 && now-t.deniedAt >= patience
}
