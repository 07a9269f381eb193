package rpc

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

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
	// maxLedgerBytes bounds the pages of one ledger, which wait for each other.
	maxLedgerBytes = 256 << 20

	// fill leaves room in a page for chance, since an overflow costs a request.
	fill = 0.92
)

// sample is some events, their bytes in a reply, and the ledgers that they were spread over.
type sample struct {
	events, bytes int
	ledgers       uint32
}

// bytesFor estimates the reply for so many ledgers like these.
func (s sample) bytesFor(ledgers uint32, limit int) int {
	if s.events == 0 {
		return 0
	}
	return int(float64(s.bytes) * min(float64(ledgers)/float64(s.ledgers), float64(limit)/float64(s.events)))
}

// sizer learns how large a request should be.
type sizer struct {
	serverLimit int // the most events that the server lets us ask for
	fitLimit    int // the most that have lately fitted in a page's bytes
	served      int // the most that the server seems to send, whatever we ask
	reach       reach

	// densities are the events a ledger of the latest pages.
	densities [16]density
	pages     int
	// glimpsed is from the latest reply, whole or not.
	glimpsed sample
}

type density struct {
	ledgers span.Span
	events  float64
}

func newSizer() sizer {
	return sizer{serverLimit: maxLimit, fitLimit: maxLimit, served: maxLimit, reach: reach{span: maxSpan}}
}

func (s *sizer) limit() int { return min(s.serverLimit, s.fitLimit) }

// pageSize is how many events a full page will hold.
func (s *sizer) pageSize() int { return min(s.limit(), s.served) }

func (s *sizer) glimpse(events, bytes int, ledgers uint32) {
	s.glimpsed = sample{events, bytes, ledgers}
}

// learn takes in a good reply for a piece.
func (s *sizer) learn(got sample, piece span.Span, cutShort bool, metadataBytes int, end fetch.Ending) {
	if cutShort {
		s.served = got.events
	} else {
		s.served = min(max(got.events, s.served+s.served/16+1), maxLimit)
	}
	s.fitLimit = min(2*s.fitLimit, fitting(got.events, got.bytes, metadataBytes))
	s.reach.succeed(piece.Len(), end.Latency)
	covered := span.Span{From: piece.From, To: piece.From + got.ledgers - 1}
	s.densities[s.pages%len(s.densities)] = density{covered, float64(got.events) / float64(got.ledgers)}
	s.pages, s.glimpsed = s.pages+1, got
}

// outgrow takes in a page that passed its bounds.
func (s *sizer) outgrow(limit, events, bytes, metadataBytes int) {
	s.fitLimit = min(s.fitLimit, fitting(events, bytes, metadataBytes), limit/2)
}

// fitting returns how many events like these fit a page with room to spare.
func fitting(events, bytes, metadataBytes int) int {
	share := max(float64(bytes)/maxPageBytes, float64(metadataBytes)/maxMetadataBytes)
	if share < 1.0/16 { // too little to judge by
		return maxLimit
	}
	return int(min(max(0.7*float64(events)/share, 1), maxLimit))
}

// densityAt blends the two known pages nearest to a ledger. One that borders on it says enough alone.
func (s *sizer) densityAt(ledger uint32) float64 {
	const far = 1 << 40
	nearest, distances := [2]float64{}, [2]int64{far, far}
	for _, known := range s.densities[:min(s.pages, len(s.densities))] {
		switch distance := max(int64(known.ledgers.From)-int64(ledger), int64(ledger)-int64(known.ledgers.To)); {
		case distance <= distances[0]:
			nearest, distances = [2]float64{known.events, nearest[0]}, [2]int64{distance, distances[0]}
		case distance <= distances[1]:
			nearest[1], distances[1] = known.events, distance
		}
	}
	if distances[0] <= 0 || distances[1] == far {
		return nearest[0]
	}
	return (nearest[0] + nearest[1]) / 2
}

// spanFor returns how many ledgers to ask for. It aims at nearly a full page, and at less when
// few ledgers are left, so that every slot has work until the end, or when the link is slow.
func (s *sizer) spanFor(offer source.Offer, slots uint32) uint32 {
	const leastSpan, worthARequest, leastEvents = 256, 1000, 100
	widest := min(s.reach.span, max((offer.Total-1)/slots+1, leastSpan))
	ledgers := float64(widest)
	if density := s.densityAt(offer.Order.First(offer.Ledgers)); density > 0 {
		events := min(fill*float64(s.pageSize()), max(density*float64(offer.Left/slots), worthARequest))
		if offer.Bytes > 0 && s.glimpsed.events > 0 {
			events = min(events, max(float64(offer.Bytes)*float64(s.glimpsed.events)/float64(s.glimpsed.bytes), leastEvents))
		}
		ledgers = max(min(ledgers, events/density), 1)
	}
	// A sliver left over would cost a request of its own.
	count := uint32(ledgers)
	if whole := offer.Ledgers.Len(); whole <= min(count+count/32, widest) {
		return whole
	}
	return count
}
