package lake

import (
	"bytes"
	"crypto/sha256"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

const (
	// maxEventBytes bounds the announcements of one object, which the caller gets all at once.
	maxEventBytes = 256 << 20
	// batchHeaderSize counts a batch's first ledger, its last, and its number of ledgers.
	batchHeaderSize = 3 * 4
	// minLedgerSize is less than a ledger's header alone takes.
	minLedgerSize = 256
)

// batch reads one LedgerCloseMetaBatch, a ledger at a time.
type batch struct {
	// Object is the result. Before the reading, its Ledgers must be those in the object's name.
	Object
	// contracts has the caller's number for each wanted contract.
	contracts map[[32]byte]int
	// digester is nil unless the ledgers are to be digested.
	digester *digest.Maker
	// eventBytes estimates the memory that Events holds.
	eventBytes int
	// found has the hashes of the byte search's finds in the current ledger, so that their copies can be dropped.
	found map[[sha256.Size]byte]bool
}

func (b *batch) read(w *window) error {
	held, err := b.readSpan(w)
	if err != nil {
		return err
	}
	for i := range held.Len() {
		sequence := held.From + i
		h, err := nextHeader(w, sequence)
		if err != nil {
			return err
		}
		if h.closedAt != 0 {
			b.Times = append(b.Times, wire.Mark{Ledger: sequence, Time: h.closedAt})
		}
		b.found = nil
		size, ok := b.ledgerSize(w, h, sequence)
		if !ok {
			b.digestNothing(span.Span{From: sequence, To: held.To})
			return b.searchRest(w, h, sequence)
		}
		_ = b.digest(w.data[:size], sequence) // The digest itself says if it failed.
		if err := b.readLedger(w.data[:size], h, sequence); err != nil {
			return err
		}
		w.consume(size)
	}
	return nil
}

// digest adds the digest of one whole ledger. Its error is why the ledger is marked as undecodable.
func (b *batch) digest(ledger []byte, sequence uint32) error {
	if b.digester == nil {
		return nil
	}
	made, err := b.digester.Make(sequence, ledger)
	b.Digests = made.Append(b.Digests)
	return err
}

// digestNothing marks ledgers that cannot even be told apart.
func (b *batch) digestNothing(ledgers span.Span) {
	for i := uint32(0); b.digester != nil && i < ledgers.Len(); i++ {
		b.Digests = (&digest.Digest{Ledger: ledgers.From + i, IsUndecodable: true}).Append(b.Digests)
	}
}

// readSpan returns the ledgers that the batch says it holds, once it has checked them against the object's name.
func (b *batch) readSpan(w *window) (span.Span, error) {
	w.need(batchHeaderSize)
	c := cursor{data: w.data}
	var held span.Span
	held.From = c.uint32()
	held.To = c.uint32()
	count := c.uint32()

	named := b.Ledgers
	// The network's first object is named from ledger 0, but starts at ledger 2.
	skipsGenesis := named.From < held.From && held.From <= firstLedger
	startsRight := held.From == named.From || skipsGenesis
	switch {
	case c.failed:
		return span.Span{}, damaged("it is empty")
	case !startsRight || held.To != named.To || held.From > held.To:
		return span.Span{}, damaged("it holds ledgers %d to %d, not those in its name", held.From, held.To)
	case count != held.Len():
		return span.Span{}, damaged("it holds %d ledgers, not the %d in its name", count, held.Len())
	}
	w.consume(c.offset)
	// There is no ledger 0, whatever the name says.
	b.Ledgers.From = max(named.From, 1)
	return held, nil
}

// nextHeader reads the header at the start of the window, and checks that it can be that of a ledger.
func nextHeader(w *window, sequence uint32) (header, error) {
	w.need(maxHeaderSize)
	if len(w.data) < minLedgerSize {
		return header{}, damaged("it ends before ledger %d", sequence)
	}
	h := readHeader(w.data, sequence)
	// In a newer protocol's header, the sequence may have been read from the wrong place.
	sequenceIsSure := h.sequence != 0 && h.protocol <= digest.NewestProtocol
	if sequenceIsSure && h.sequence != sequence {
		return header{}, damaged("it holds ledger %d in place of %d", h.sequence, sequence)
	}
	return h, nil
}

// ledgerSize unpacks the ledger at the start of the window, and finds where it ends.
// It reports false if that cannot be found, or lies beyond the large window.
func (b *batch) ledgerSize(w *window, h header, sequence uint32) (int, bool) {
	if sequence == b.Ledgers.To {
		// The last ledger ends where the object does.
		w.need(largeWindowSize)
		return len(w.data), w.ended
	}
	// With this much unpacked, a usual ledger is whole in the window, and is not walked in vain.
	w.need(windowSize / 2)
	for {
		if size, ok := sizeByHash(w.data, h, sequence); ok {
			return size, true
		}
		if size, err := walkLedger(w.data, h, nil, nil); err == nil {
			return size, true
		}
		if !w.more() {
			return 0, false
		}
	}
}

// sizeByHash finds a ledger's end without decoding it, so it also works on one
// that cannot be decoded. A ledger cannot contain its own hash, so the next place
// that holds it is the next ledger's header.
func sizeByHash(data []byte, h header, sequence uint32) (int, bool) {
	if h.hash == [32]byte{} || len(data) < minLedgerSize {
		return 0, false
	}
	at := bytes.Index(data[minLedgerSize:], h.hash[:])
	if at < 0 {
		return 0, false
	}
	size := startBefore(data, minLedgerSize+at-previousHashOffset)
	next := readHeader(data[size:], sequence+1)
	if next.sequence != 0 {
		return size, next.sequence == sequence+1
	}
	// The next header could not be read as far as its sequence, so its earlier fields have to do.
	return size, next.protocol >= h.protocol && next.closedAt >= h.closedAt
}

// readLedger takes the announcements from one whole ledger. It searches the ledger's bytes if it cannot decode them.
func (b *batch) readLedger(ledger []byte, h header, sequence uint32) error {
	d := decoder{contracts: b.contracts, header: h, sequence: sequence}
	if !d.hasHit(ledger) {
		return nil
	}
	size, err := walkLedger(ledger, h, d.hasHit, d.transaction)
	if err != nil {
		return b.searchLedger(ledger, h, sequence)
	}
	if size < len(ledger) {
		// The bytes that are left over are either a ledger too many, or fields that the SDK does not know.
		extra := readHeader(ledger[size:], sequence+1)
		if extra.size != 0 && extra.sequence != 0 {
			return damaged("it holds ledger %d after %d", extra.sequence, sequence)
		}
		return b.searchLedger(ledger, h, sequence)
	}
	if h.protocol > digest.NewestProtocol && !d.explains(ledger) {
		return b.searchLedger(ledger, h, sequence)
	}
	for _, event := range d.events {
		if err := b.add(event); err != nil {
			return err
		}
	}
	return nil
}

// searchLedger takes whatever reads as an announcement in one whole ledger.
func (b *batch) searchLedger(ledger []byte, h header, sequence uint32) error {
	b.Undecoded = append(b.Undecoded, sequence)
	return b.addHits(ledger, len(ledger), wire.Mark{Ledger: sequence, Time: h.closedAt})
}

// searchRest searches all that is left of the object, once the end of a ledger cannot be found.
func (b *batch) searchRest(w *window, h header, sequence uint32) error {
	rest := span.Span{From: sequence, To: b.Ledgers.To}
	// The ledger of a find is known only if no other is left.
	var place wire.Mark
	if rest.Len() == 1 {
		place = wire.Mark{Ledger: sequence, Time: h.closedAt}
	}
	eventsBefore := len(b.Events)

	for !w.ended {
		// A hit near the window's end may be cut short, so it is left for the next round.
		end := len(w.data) - (hitPrefixSize + maxUnverifiedBody)
		if err := b.addHits(w.data, end, place); err != nil {
			return err
		}
		w.consume(end)
		w.more()
	}
	if err := b.addHits(w.data, len(w.data), place); err != nil {
		return err
	}

	if int64(rest.Len()-1)*minLedgerSize > w.total {
		return damaged("it ends before ledger %d", rest.To)
	}
	if len(b.Events) > eventsBefore {
		for i := range rest.Len() {
			b.Undecoded = append(b.Undecoded, rest.From+i)
		}
	}
	return nil
}

// addHits keeps the hits that start before an offset as unverified events, and drops those that are copies.
func (b *batch) addHits(data []byte, end int, place wire.Mark) error {
	if b.found == nil {
		b.found = map[[sha256.Size]byte]bool{}
	}
	for hit := range searchBytes(data, b.contracts) {
		start := hit.bodyAt - hitPrefixSize
		if start >= end {
			break
		}
		body := unverifiedBody(data[hit.bodyAt:])
		hash := sha256.Sum256(data[start : hit.bodyAt+len(body)])
		if b.found[hash] {
			continue
		}
		b.found[hash] = true
		event := Event{Ledger: place.Ledger, ClosedAt: place.Time, Contract: hit.contract, Body: body, Unverified: true}
		if err := b.add(event); err != nil {
			return err
		}
	}
	return nil
}

// add keeps an event, with its body copied out of the window.
func (b *batch) add(event Event) error {
	const eventOverhead = 128
	b.eventBytes += eventOverhead + len(event.Body)
	if b.eventBytes > maxEventBytes {
		return damaged("it holds over %d MiB of announcements", maxEventBytes>>20)
	}
	event.Body = bytes.Clone(event.Body)
	b.Events = append(b.Events, event)
	return nil
}
