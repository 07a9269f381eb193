package kernel

import "filippo.io/edwards25519"

// tabulatedPeer remembers whose multiples are in a table. That is public.
type tabulatedPeer struct {
	encoding [32]byte
	known    bool
}

// serves reports whether the table is of the Peer that a whole batch shares.
// It calls tabulate to make it so, if the batch has at least worthwhile candidates.
func (t *tabulatedPeer) serves(batch []Candidate, worthwhile int, tabulate func(*edwards25519.Point)) bool {
	for i := range batch {
		if batch[i].Peer != batch[0].Peer {
			return false
		}
	}
	if t.known && t.encoding == batch[0].Peer {
		return true
	}
	if len(batch) < worthwhile {
		return false
	}
	point, ok := DecodePoint(&batch[0].Peer)
	if ok {
		tabulate(point)
		*t = tabulatedPeer{batch[0].Peer, true}
	}
	return ok
}
