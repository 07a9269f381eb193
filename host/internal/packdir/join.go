package packdir

import (
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
)

// PackSize is the count of rows after which a pack ends with its ledger. A pack with fewer is short.
const PackSize = 16_000

// tinyPack is the count up to which a pack costs less to write again than to keep apart.
const tinyPack = 64

// neighbours picks out the entries around a span that the folder lacks.
// Entries[start:at] come before the span, and Entries[at:end] after it. With the span, they leave no gap.
type neighbours struct{ start, at, end int }

// Room returns how many announcements from a ledger on would fill a pack.
func (d *Directory) Room(from uint32) int {
	n := d.shortNeighbours(span.Of(from))
	return PackSize - countIn(d.Entries[n.start:n.at])
}

// countIn returns the announcements of some entries.
func countIn(entries []packformat.Entry) int {
	count := 0
	for _, entry := range entries {
		count += entry.Rows
	}
	return count
}

// shortNeighbours goes out from a span on each side, for as long as the entries touch and together do not fill a pack.
func (d *Directory) shortNeighbours(added span.Span) neighbours {
	at := d.Find(added.From)
	n := neighbours{start: at, at: at, end: at}
	reached := added

	countBefore := 0
	for n.start > 0 {
		entry := d.Entries[n.start-1]
		countBefore += entry.Rows
		if entry.To+1 != reached.From || countBefore >= PackSize {
			break
		}
		reached.From = entry.From
		n.start--
	}

	countAfter := 0
	for n.end < len(d.Entries) {
		entry := d.Entries[n.end]
		countAfter += entry.Rows
		if entry.From != reached.To+1 || countAfter >= PackSize {
			break
		}
		reached.To = entry.To
		n.end++
	}
	return n
}

// neighboursToJoin picks the entries to write again together with a span that has so many announcements.
func (d *Directory) neighboursToJoin(added span.Span, count int) neighbours {
	short := d.shortNeighbours(added)
	countBefore := countIn(d.Entries[short.start:short.at])
	countAfter := countIn(d.Entries[short.at:short.end])
	linksTwoPacks := countBefore > 0 && countAfter > 0
	isAtTip := short.at == len(d.Entries)
	switch {
	case count == 0 && !linksTwoPacks:
		// Empty ledgers alone do not rename a pack, which caches and followers would have to fetch again.
		return d.emptyNeighbours(short)
	case isAtTip && countBefore+count < PackSize:
		return d.neighboursAtTip(short, count)
	default:
		return short
	}
}

// emptyNeighbours narrows some neighbours to those that are nearer than any pack.
func (d *Directory) emptyNeighbours(short neighbours) neighbours {
	n := neighbours{start: short.at, at: short.at, end: short.at}
	for n.start > short.start && !d.Entries[n.start-1].HasPack() {
		n.start--
	}
	for n.end < short.end && !d.Entries[n.end].HasPack() {
		n.end++
	}
	return n
}

// neighboursAtTip narrows the neighbours of a span that ends the folder and has so many announcements.
//
// Each pack at the tip stays over twice the size of the next. So there are
// at most nine, and an announcement is written again only now and then.
func (d *Directory) neighboursAtTip(short neighbours, count int) neighbours {
	n := neighbours{start: short.at, at: short.at, end: short.at}
	for n.start > short.start {
		entry := d.Entries[n.start-1]
		isRecent := entry.To >= d.JoinFrom
		isSmall := entry.Rows <= max(2*count, tinyPack)
		if !isRecent && !isSmall {
			break
		}
		count += entry.Rows
		n.start--
	}
	return n
}
