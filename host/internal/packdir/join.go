package packdir

import "slices"

// PackSize is the count of announcements after which a pack ends with its ledger.
const PackSize = 16_000

// tinyPack is the count up to which a pack costs less to write again than to keep apart.
const tinyPack = 64

// neighbours is the entries that a new range is to be written together with: those from start up to end.
type neighbours struct{ start, at, end int }

// Room returns how many announcements from a ledger on would fill a pack.
func (f *Folder) Room(from uint32) int {
	n := f.shortNeighbours(Range{from, from})
	return PackSize - countIn(f.Packs[n.start:n.at])
}

func countIn(entries []Entry) (count int) {
	for _, entry := range entries {
		count += int(entry.Announcements)
	}
	return count
}

// shortNeighbours goes out from a range on each side, for as long as the entries touch and do not fill a pack.
func (f *Folder) shortNeighbours(added Range) neighbours {
	at := f.find(added.From)
	n := neighbours{at, at, at}
	for count := 0; n.start > 0 && f.Packs[n.start-1].To+1 == added.From; n.start-- {
		if count += int(f.Packs[n.start-1].Announcements); count >= PackSize {
			break
		}
		added.From = f.Packs[n.start-1].From
	}
	for count := 0; n.end < len(f.Packs) && f.Packs[n.end].From == added.To+1; n.end++ {
		if count += int(f.Packs[n.end].Announcements); count >= PackSize {
			break
		}
		added.To = f.Packs[n.end].To
	}
	return n
}

// neighbours picks the entries to join to a range with so many announcements.
func (f *Folder) neighbours(added Range, count int) neighbours {
	n := f.shortNeighbours(added)
	before, after := countIn(f.Packs[n.start:n.at]), countIn(f.Packs[n.at:n.end])
	switch {
	case count == 0 && (before == 0 || after == 0):
		// Empty ledgers alone do not rename a pack, which caches and followers would have to fetch again.
		if i := slices.IndexFunc(f.Packs[n.at:n.end], Entry.hasFile); i >= 0 {
			n.end = n.at + i
		}
		n.start = f.joinBack(n, func(entry Entry) bool { return !entry.hasFile() })
	case n.at == len(f.Packs) && before+count < PackSize:
		// Each pack at the tip stays over twice the size of the next. So there are
		// at most nine, and an announcement is written again only now and then.
		n.start = f.joinBack(n, func(entry Entry) bool {
			joins := entry.To >= f.JoinFrom || int(entry.Announcements) <= max(2*count, tinyPack)
			count += int(entry.Announcements)
			return joins
		})
	}
	return n
}

func (f *Folder) joinBack(n neighbours, joins func(Entry) bool) (start int) {
	for start = n.at; start > n.start && joins(f.Packs[start-1]); {
		start--
	}
	return start
}
