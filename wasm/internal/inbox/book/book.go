// Package book is what an inbox stores: each recipient's coverage and payments, and their records. It holds no key.
package book

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

const version = 2

// Book is a store's content, with the changes that have yet to be written. A Reader fills it.
type Book struct {
	Contracts Contracts
	// Network is the fingerprint of the chain's passphrase, or is empty until that is known.
	Network string
	// FirstMark and LastMark are the oldest and the newest close time that is trusted. Either may be zero.
	FirstMark, LastMark event.Mark
	// Accounts are in the order that they came, removed ones included.
	Accounts []*Account
	Group    Group
	// ShowsTransfers is clear in an inbox that reads no index, since those that were stored would go stale.
	ShowsTransfers bool
	// Queued are changes that depend on no other, and may go into any write.
	Queued Changes

	// tags are those that the store is scanned with. Its coverage holds for those alone.
	tags string
	// byKey has the same accounts as Accounts.
	byKey table.Table[*Account]
	// header is the one that the store had when it was opened, or that was last put in a write.
	header string
	// litter deletes records that nothing needs. It waits for a write, so that a store which turns out not to fit is left alone.
	litter Changes
	// writer is random, and serial counts this book's coverage records. Together they give each record a key of its own.
	writer string
	serial int
}

// New returns an empty book. With no contracts and no tags it takes the store's, and is only to be read.
func New(contracts []Contract, tags string, writer [8]byte) *Book {
	return &Book{Contracts: Contracts{Listed: contracts}, tags: tags, writer: string(text.AppendHex(nil, writer[:]))}
}

// account returns the account with a key, which it creates if there is none.
func (b *Book) account(key string) *Account {
	a := b.byKey.At(key)
	if *a == nil {
		*a = &Account{Index: len(b.Accounts), key: key}
		b.Accounts = append(b.Accounts, *a)
	}
	return *a
}

// Find returns the account that a meta-address has, or will have. Two writers that add it at once pick the same.
func (b *Book) Find(metaAddress string) *Account {
	sum := kernel.Sum256([]byte("stealthscan:inbox:" + metaAddress))
	digest := string(text.AppendHex(nil, sum[:16]))
	for removals := 0; ; removals++ {
		if a := b.account(digest + "." + text.Int(removals)); !a.Removed {
			return a
		}
	}
}

// Enrol stores an account's meta-address and name, unless it has them. An empty name keeps the old one.
func (b *Book) Enrol(a *Account, metaAddress, name string) {
	if a.MetaAddress != "" && (name == "" || name == a.Name) {
		return
	}
	a.MetaAddress = metaAddress
	a.Name = name
	// A recipient's record has the tags too, in case two writers with different ones began on one empty store.
	out := b.versioned()
	out.StringIfSet("contracts", a.formerContracts)
	out.String("metaAddress", metaAddress)
	out.StringIfSet("name", name)
	b.Queued.put(recipientKey+a.key, members(out))
}

// versioned starts a record with the format's version and the book's tags.
func (b *Book) versioned() *json.Object {
	var out json.Object
	out.Int("version", version)
	out.String("tags", b.tags)
	return &out
}

// Remove erases an account.
func (b *Book) Remove(a *Account) {
	b.Queued.put(removalKey+a.key, noMembers)
	b.erase(a)
}

func (b *Book) erase(a *Account) {
	b.Group.Leave(a)
	b.Group.noteSaved(a)
	a.erase(&b.Queued)
}

// Rescan voids an account's coverage. Its payments stay, and so does its start unless there is a new one.
func (b *Book) Rescan(a *Account, newStart *Start) {
	b.Group.Leave(a)
	before := a.Coverage
	a.beginRescan(a.Rescans + 1)
	a.dropMarks(1)
	a.Spared = before.Spared.Plus(before.Covered)
	a.Imported = before.Imported
	if newStart == nil {
		// An earliest start stays where it had come to, so that what the sources have dropped since is a gap.
		a.Reach = before.Reach
		a.Edge = Edge{Claimed: Lowest(before.Reach, before.Edge.Claimed), Slid: before.Edge.Slid, IsLasting: before.Edge.IsLasting}
	} else {
		a.Restarts++
		a.Start = *newStart
		a.Start.Ledger = Lowest(a.Start.Ledger, firstUntried(a.Spared.Any(), &before))
	}
	a.Unsaved = true
}

// firstUntried returns the first ledger after some coverage began that is neither covered nor a gap, or zero.
// A later start gives up gaps, but not such ledgers as those since the last run, which a source may well have.
func firstUntried(covered span.Set, c *Coverage) uint32 {
	if len(covered) == 0 {
		return 0
	}
	since := span.Span{From: max(covered.Extent().From, c.Reach), To: eventid.MaxLedger}
	return covered.Plus(c.Gaps).Lacks(since).Extent().From
}

// Hand stores that the caller has acknowledged a payment.
func (b *Book) Hand(p *Payment) {
	if !p.Handed && !p.Account.Removed {
		p.noteHanded()
		b.Queued.put(p.key(handedKey), noMembers)
	}
}

// HandTransfer stores that the caller has acknowledged a transfer, or need not.
func (b *Book) HandTransfer(r *Row) {
	if !r.Handed && !r.Payment.Account.Removed {
		r.Handed = true
		b.Queued.put(r.key(handedKey), noMembers)
	}
}

// RereadTransfers voids what has been read of an index for an account, from a ledger on. Its transfers stay. The account leaves the group.
func (b *Book) RereadTransfers(a *Account, from uint32) {
	b.Group.Leave(a)
	a.Transfers = a.Transfers.before(from)
	a.Unsaved = true
	a.dropMarks(from)
}

// Import takes in an announcement that the caller had before, and so need not be handed.
func (b *Book) Import(a *Account, address string, announcement Announcement) {
	a.Announce(address, announcement)
	b.Hand(a.payment(address))
}

// NoteTime takes in a close time that is trusted.
func (b *Book) NoteTime(mark event.Mark) {
	if mark.Time == 0 {
		return
	}
	if mark.Ledger > b.LastMark.Ledger {
		b.LastMark = mark
	}
	if b.FirstMark.Time == 0 || mark.Ledger < b.FirstMark.Ledger {
		b.FirstMark = mark
	}
}

// Shown returns the ledgers that are covered for an account, for every listed contract, and its gaps.
func (b *Book) Shown(a *Account) (covered, gaps span.Set) {
	track := b.Group.TrackOf(a)
	covered = b.Contracts.Whole(track.Covered, a.Reach)
	return covered, track.Gaps.Minus(covered)
}

// StartWrite returns a write that has the queued changes, in the memory of one that is over.
func (b *Book) StartWrite(earlier Changes) Changes {
	write := append(earlier[:0], b.Queued...)
	b.Queued = nil
	return write
}

// SaveCoverage adds an account's coverage to a write. Every payment that it covers must have been saved.
func (b *Book) SaveCoverage(a *Account, to *Changes) {
	c := b.newRecord(a.Coverage)
	c.Track = b.Group.TrackOf(a)
	c.followsFrom = a.FollowsFrom
	c.announcements = a.stored.in(c.dependsOn())
	c.rows = a.storedRows
	// Until a page gives a better time, the bound that was read is all that could show a reset.
	if b.LastMark.Time == 0 {
		c.closedBy = a.closedBy
	}
	// A writer that does not follow for the account must not end the membership of one that does.
	a.records = slices.DeleteFunc(a.records, func(held heldRecord) bool {
		isReplaced := held.isCarriedOver && (held.followsFrom == 0 || a.FollowsFrom != 0)
		if isReplaced {
			to.delete(held.key)
		}
		return isReplaced
	})
	for _, mark := range a.droppedMarks {
		mark.saveDropping(to)
	}
	a.droppedMarks = nil
	b.putCoverage(a, c, to)
	b.Group.noteSaved(a)
	a.Unsaved = false
}

func (b *Book) newRecord(c Coverage) *coverageRecord {
	return &coverageRecord{Coverage: c, network: b.Network, firstMark: b.FirstMark, lastMark: b.LastMark}
}

func (b *Book) putCoverage(a *Account, c *coverageRecord, to *Changes) {
	b.serial++
	key := coverageKey + a.key + "/" + b.writer + "." + text.Int(b.serial)
	to.put(key, c.encode(&b.Contracts))
	a.records = append(a.records, heldRecord{key: key, isCarriedOver: true})
}

// FinishWrite adds the group's record and the header to a write, as far as they are needed.
// hasAllPayments says that every payment which the group has covered is in this write or an earlier one.
func (b *Book) FinishWrite(write *Changes, hasAllPayments bool) {
	g := &b.Group
	advances := g.Unsaved && hasAllPayments && g.leavers == 0
	if advances {
		g.stored = Coverage{Track: g.Track, Transfers: g.Transfers}
		g.Unsaved = false
	}
	if len(*write) == 0 && (!advances || g.Members == 0) {
		return
	}
	b.saveGroup(write)
	*write = append(*write, b.litter...)
	b.litter = nil

	header := b.versioned()
	header.Raw("contracts", b.Contracts.encodeListed())
	if encoded := members(header); encoded != b.header {
		b.header = encoded
		write.put(headerKey, encoded)
	}
}

// saveGroup gives the group's record a new serial with every write. So a writer that hears
// of these writes can tell if it has missed one, and a backup that was put back leaves two such records.
func (b *Book) saveGroup(write *Changes) {
	g := &b.Group
	isNeeded := g.Members+g.leavers > 0
	if !g.isStored && !isNeeded {
		return
	}
	if g.isStored {
		write.delete(groupKey + b.writer + "/" + text.Int(g.serial))
	}
	g.serial++
	g.isStored = isNeeded
	if isNeeded {
		write.put(groupKey+b.writer+"/"+text.Int(g.serial), b.newRecord(g.stored).encode(&b.Contracts))
	}
}
