package plan

import "github.com/stealthscan/stealthscan/wasm/internal/event"

const (
	// maxSpan is the most ledgers that one getEvents covers.
	maxSpan = 10000
	// maxLimit is below the 10,000 that servers allow. Larger pages save few requests, and cost
	// more than that in fresh memory, in time to the first match, and in what a fault undoes.
	maxLimit = event.FullPage

	// A page may bring this many bytes, and keep this many of metadata. One that
	// outgrows either is cancelled, and asked for again with a lower limit.
	maxPageBytes     = 32 << 20
	maxMetadataBytes = 2 << 20

	// fill leaves room in a page for chance, since an overflow costs a request.
	fill = 0.92
)

// sizer learns how large a request to an RPC server should be.
type sizer struct {
	serverLimit int // the most events that the server lets us ask for
	fitLimit    int // the most that have lately fitted in a page's bytes
	served      int // the most that the server seems to send, whatever we ask
	span        uint32
}

func newSizer() sizer {
	return sizer{serverLimit: maxLimit, fitLimit: maxLimit, served: maxLimit, span: maxSpan}
}

func (s *sizer) limit() int { return min(s.serverLimit, s.fitLimit) }

// pageSize is how many events a full page will hold.
func (s *sizer) pageSize() int { return min(s.limit(), s.served) }

// learn takes in a page that was proved.
func (s *sizer) learn(events int, cutShort bool, bytes, metadataBytes int) {
	if cutShort {
		s.served = events
	} else {
		s.served = min(max(events, s.served+s.served/16+1), maxLimit)
	}
	s.span = min(s.span+s.span/4+1, maxSpan)
	s.fitLimit = min(2*s.fitLimit, fitting(events, bytes, metadataBytes))
}

// fitting returns how many events like these fit a page with room to spare.
func fitting(events, bytes, metadataBytes int) int {
	share := max(float64(bytes)/maxPageBytes, float64(metadataBytes)/maxMetadataBytes)
	if share < 1.0/16 { // too little to judge by
		return maxLimit
	}
	return int(min(max(0.7*float64(events)/share, 1), maxLimit))
}

// narrowed takes in that requests for one range keep taking too long.
func (s *sizer) narrowed(span uint32) {
	const leastSpan = 64
	s.span = min(s.span, max(span, s.span/2, leastSpan))
}

// spanFor returns how many ledgers to ask for. It aims at nearly a full page, and at
// less when few ledgers are left, so that every slot has work until the end.
func (s *sizer) spanFor(density float64, widest, share uint32) uint32 {
	const worthARequest = 1000
	span := float64(min(s.span, widest))
	if density > 0 {
		events := min(fill*float64(s.pageSize()), max(density*float64(share), worthARequest))
		span = min(span, events/density)
	}
	return uint32(max(span, 1))
}
