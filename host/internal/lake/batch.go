package lake

import (
	"bytes"
	"crypto/sha256"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// maxEventBytes bounds the announcements of one object, which the caller gets all at once.
const maxEventBytes = 256 << 20

// batch reads one LedgerCloseMetaBatch, a ledger at a time.
type batch struct {
	Object
	contracts  map[[32]byte]int
	eventBytes int
	// found has the byte search's finds so far in this ledger, to drop their copies.
	found map[[sha256.Size]byte]bool
}

func (b *batch) read(w *window) error {
	first, err := b.readRange(w)
	for next := int64(first); err == nil && next <= int64(b.Last); next++ {
		sequence := uint32(next)
		w.need(maxHeaderSize)
		h := readHeader(w.data, sequence)
		if len(w.data) < minLedgerSize {
			return damaged("it ends before ledger %d", sequence)
		}
		// In a newer protocol's header, the sequence may have been read from the wrong place.
		if h.sequence != 0 && h.sequence != sequence && h.protocol <= newestProtocol {
			return damaged("it holds ledger %d in place of %d", h.sequence, sequence)
		}
		if h.closedAt != 0 {
			b.Times = append(b.Times, wire.Mark{Ledger: sequence, Time: h.closedAt})
		}
		b.found = nil
		size, ok := b.ledgerSize(w, h, sequence)
		if !ok {
			return b.searchRest(w, h, sequence)
		}
		err = b.readLedger(w.data[:size], h, sequence)
		w.consume(size)
	}
	return err
}

// minLedgerSize is less than a header alone takes.
const minLedgerSize = 256

// readRange checks the batch's own account of its ledgers, and returns the first.
func (b *batch) readRange(w *window) (uint32, error) {
	w.need(12)
	c := cursor{data: w.data}
	first, last, count := c.uint32(), c.uint32(), c.uint32()
	// The network's first object is named from ledger 0, but starts at ledger 2.
	startsRight := first == b.First || b.First < first && first <= firstLedger
	switch {
	case c.failed:
		return 0, damaged("it is empty")
	case !startsRight || last != b.Last || first > last:
		return 0, damaged("it holds ledgers %d to %d, not those in its name", first, last)
	case count != last-first+1:
		return 0, damaged("it holds %d ledgers, not the %d in its name", count, last-first+1)
	}
	w.consume(c.offset)
	b.First = max(b.First, min(1, b.Last))
	return first, nil
}

// ledgerSize unpacks the ledger at the start of the window, and finds where it ends.
func (b *batch) ledgerSize(w *window, h header, sequence uint32) (int, bool) {
	if sequence == b.Last {
		w.need(largeWindowSize)
		return len(w.data), w.ended
	}
	// The usual ledger is then whole in the window, and is not walked in vain.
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
	return size, next.sequence == sequence+1 || next.sequence == 0 && next.protocol >= h.protocol && next.closedAt >= h.closedAt
}

// readLedger takes the announcements from one whole ledger.
func (b *batch) readLedger(ledger []byte, h header, sequence uint32) error {
	d := decoder{contracts: b.contracts, header: h, sequence: sequence}
	if !d.hasHit(ledger) {
		return nil
	}
	size, err := walkLedger(ledger, h, d.hasHit, d.transaction)
	if err == nil && size < len(ledger) {
		if extra := readHeader(ledger[size:], sequence+1); extra.size != 0 && extra.sequence != 0 {
			return damaged("it holds ledger %d after %d", extra.sequence, sequence)
		}
	}
	if err == nil && size == len(ledger) && (h.protocol <= newestProtocol || d.explains(ledger)) {
		for _, event := range d.events {
			if err := b.add(event); err != nil {
				return err
			}
		}
		return nil
	}
	b.Undecoded = append(b.Undecoded, sequence)
	for hit := range searchBytes(ledger, b.contracts) {
		if err := b.addUnverified(ledger, hit, sequence, h.closedAt); err != nil {
			return err
		}
	}
	return nil
}

// searchRest searches all that is left of the object, once the end of a ledger cannot be found.
func (b *batch) searchRest(w *window, h header, sequence uint32) error {
	ledger, closedAt := uint32(0), int64(0)
	if sequence == b.Last {
		ledger, closedAt = sequence, h.closedAt
	}
	before := len(b.Events)
	for {
		// A hit near the window's end may be cut, so it is left for the next round.
		end := len(w.data)
		if !w.ended {
			end -= maxUnverifiedBody + hitPrefixSize
		}
		for hit := range searchBytes(w.data, b.contracts) {
			if hit.body-hitPrefixSize >= end {
				break
			}
			if err := b.addUnverified(w.data, hit, ledger, closedAt); err != nil {
				return err
			}
		}
		if w.ended {
			break
		}
		w.consume(end)
		w.more()
	}
	if int64(b.Last-sequence)*minLedgerSize > w.total {
		return damaged("it ends before ledger %d", b.Last)
	}
	for next := int64(sequence); len(b.Events) > before && next <= int64(b.Last); next++ {
		b.Undecoded = append(b.Undecoded, uint32(next))
	}
	return nil
}

func (b *batch) addUnverified(data []byte, hit hit, ledger uint32, closedAt int64) error {
	body := unverifiedBody(data[hit.body:])
	digest := sha256.Sum256(data[hit.body-hitPrefixSize : hit.body+len(body)])
	if b.found[digest] {
		return nil
	}
	if b.found == nil {
		b.found = map[[sha256.Size]byte]bool{}
	}
	b.found[digest] = true
	return b.add(Event{Ledger: ledger, ClosedAt: closedAt, Contract: hit.contract, Body: body, Unverified: true})
}

// add keeps an event, with its body copied out of the window.
func (b *batch) add(event Event) error {
	const overhead = 128
	if b.eventBytes += overhead + len(event.Body); b.eventBytes > maxEventBytes {
		return damaged("it holds over %d MiB of announcements", maxEventBytes>>20)
	}
	event.Body = bytes.Clone(event.Body)
	b.Events = append(b.Events, event)
	return nil
}
