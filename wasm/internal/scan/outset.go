package scan

import "github.com/stealthscan/stealthscan/wasm/internal/sources/chain"

// outset is the tip by which a range was settled. That came from one reply, perhaps of a node that was behind.
type outset struct {
	tip uint32
	// at is the Unix time in milliseconds. The chain goes on while the host sleeps.
	at int64
}

// risenBy returns by how many ledgers a tip is above the outset's.
func (o outset) risenBy(tip uint32) uint32 { return max(tip, o.tip) - o.tip }

// lagShownBy returns how far behind the outset's tip must have been, for a later one to be so high.
func (o outset) lagShownBy(tip uint32, wall int64) uint32 {
	closedSince := max(wall-o.at, 0) / (1000 * chain.UsualPace)
	return uint32(max(int64(o.risenBy(tip))-closedSince, 0))
}

// endReview decides when the end of a range must be settled again, because its outset was stale.
type endReview struct {
	outset outset
	// done counts the reviews. A network with quick ledgers always seems to have had a stale outset, so they are limited.
	done int
}

func (r *endReview) isDue(tip uint32, wall int64) bool {
	const most = 3
	return r.done < most && r.outset.lagShownBy(tip, wall) > chain.Skew
}

func (r *endReview) finish(next outset) {
	r.outset = next
	r.done++
}
