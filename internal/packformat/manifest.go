package packformat

import (
	"slices"
	"sort"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Manifest lists what a folder of packs covers.
type Manifest struct {
	Content Content
	// Network is the network's passphrase.
	Network string
	// Contracts are the announcers that every entry was read for.
	Contracts []string
	// Entries are in rising order, and do not overlap.
	Entries []Entry
	// Times are in the order of their ledgers.
	Times []wire.Mark
	// Starts are those of an index of transfers, in rising order.
	Starts []Start
}

// Start says that from a ledger on, an index of transfers remembered no funding from before another.
// It has one for its first ledger, one after each gap, and one wherever it lost memory that no source could give back.
type Start struct {
	Ledger uint32
	// RemembersFrom is zero if it is not known, because the manifest was once lost.
	RemembersFrom uint32
}

// IsNew reports whether the manifest stands for a folder that has none yet. One that was read always names a network.
func (m *Manifest) IsNew() bool { return m.Network == "" }

// Checksummed returns the bytes whose XXH64 is the manifest's checksum.
// They are its values and not its text, so a proxy may reformat the JSON.
func (m *Manifest) Checksummed() []byte {
	var lines []byte
	addLine := func(value string) {
		lines = append(lines, value...)
		lines = append(lines, '\n')
	}
	addNumber := func(n int64) { addLine(decimal(n)) }

	addNumber(Version)
	addLine(m.Network)
	for _, contract := range m.Contracts {
		addLine(contract)
	}
	for _, entry := range m.Entries {
		addNumber(int64(entry.From))
		addNumber(int64(entry.To))
		addNumber(int64(entry.Rows))
		addNumber(int64(entry.Bytes))
		addLine(ChecksumText(entry.Checksum))
	}
	for _, mark := range m.Times {
		addNumber(int64(mark.Ledger))
		addNumber(mark.Time)
	}
	if m.Content == Transfers {
		addLine("transfers")
	}
	for _, start := range m.Starts {
		addNumber(int64(start.Ledger))
		addNumber(int64(start.RemembersFrom))
	}
	return lines
}

// Find returns the index of the entry that holds a ledger. If none does, it returns
// the index of the next entry, which is len(m.Entries) for a ledger past the last.
func (m *Manifest) Find(ledger uint32) int {
	return sort.Search(len(m.Entries), func(i int) bool { return m.Entries[i].To >= ledger })
}

// DropStrayTimes drops each close time that lies more than one ledger past a span of Covered,
// and more than one before the next. No pack bears such a time out, and it may be that of a false tip.
// The times need not be in order.
func (m *Manifest) DropStrayTimes() { m.Times = slices.DeleteFunc(m.Times, m.isStray) }

func (m *Manifest) isStray(mark wire.Mark) bool {
	next := m.Find(mark.Ledger)
	isPastEarlier := next > 0 && mark.Ledger > m.Entries[next-1].To+1
	reachesNext := next < len(m.Entries) && mark.Ledger+1 >= m.Entries[next].From
	return isPastEarlier && !reachesNext
}

// Covered returns the ledgers that the folder has.
func (m *Manifest) Covered() span.Set { return ledgersOf(m.Entries) }

// Lacks returns the ledgers of a span that the folder does not have.
func (m *Manifest) Lacks(wanted span.Span) span.Set {
	start := m.Find(wanted.From)
	end := min(m.Find(wanted.To)+1, len(m.Entries))
	return ledgersOf(m.Entries[start:end]).Lacks(wanted)
}

func ledgersOf(entries []Entry) span.Set {
	var ledgers span.Set
	for _, entry := range entries {
		ledgers = span.Append(ledgers, entry.Span())
	}
	return ledgers
}

// End returns the last ledger that the folder has, or zero.
func (m *Manifest) End() uint32 {
	if len(m.Entries) == 0 {
		return 0
	}
	return m.Entries[len(m.Entries)-1].To
}

// HasAnnouncements reports whether any entry has a pack.
func (m *Manifest) HasAnnouncements() bool { return slices.ContainsFunc(m.Entries, Entry.HasPack) }
