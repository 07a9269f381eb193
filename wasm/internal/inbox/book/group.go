package book

import (
	"github.com/stealthscan/stealthscan/internal/eventid"
)

// Group is the recipients for whom one writer follows the chain. They are scanned together, so a new ledger
// changes one record however many they are. Each member has the group's track from its own FollowsFrom on.
//
// Only its own writer stores a group, or a membership of it.
type Group struct {
	Track
	// Transfers is for the announcements in Track. It is zero while there is no member.
	Transfers TransferCoverage
	// Members counts them.
	Members int
	// Unsaved means that Track or Transfers has changed since it was stored.
	Unsaved bool

	// leavers counts the former members whose stored records still name the group. Until it is zero, the stored track must not grow.
	leavers int
	// stored is what the latest record has, and serial is that record's. isStored is false once it has been deleted.
	stored   Coverage
	serial   uint32
	isStored bool
}

// Cover notes that some ledgers have been scanned for every member.
func (g *Group) Cover(scanned Spans) {
	if !g.Covered.Includes(scanned) {
		g.Covered = g.Covered.Plus(scanned)
		g.Unsaved = true
	}
}

// Join makes an account a member, from a ledger on that is after the tip and after all that it or the group has covered.
func (g *Group) Join(a *Account, tip uint32) {
	newest := max(tip, g.Covered.Any().Extent().To, a.Covered.Any().Extent().To)
	a.FollowsFrom = min(newest+1, eventid.MaxLedger)
	a.Unsaved = true
	g.Members++
}

// Leave ends an account's membership, if it has one. The account keeps what it has gained, and must then be saved.
func (g *Group) Leave(a *Account) {
	if a.FollowsFrom == 0 {
		return
	}
	a.Track = g.TrackOf(a)
	a.Transfers = a.Transfers.with(&g.Transfers, a.FollowsFrom)
	a.FollowsFrom = 0
	a.Unsaved = true
	g.Members--
	if g.Members == 0 {
		g.Transfers = TransferCoverage{}
		g.Unsaved = true
	}
	if a.membership == current {
		a.membership = ended
		g.leavers++
	}
}

// TrackOf returns all that has been scanned for an account.
func (g *Group) TrackOf(a *Account) Track {
	if a.FollowsFrom == 0 {
		return a.Track
	}
	return a.plus(g.from(a.FollowsFrom))
}

// transfersFor returns what the group has read of an index, or nothing for an account that is no member.
func (g *Group) transfersFor(a *Account) *TransferCoverage {
	if a.FollowsFrom == 0 {
		return &noTransfers
	}
	return &g.Transfers
}

var noTransfers TransferCoverage

// membership is what an account's stored record says of this writer's group.
type membership uint8

const (
	unclaimed membership = iota
	current
	// ended means that the record names the group, though the account has left it since.
	ended
)

// noteSaved takes in that an account's record has been replaced or deleted.
func (g *Group) noteSaved(a *Account) {
	if a.membership == ended {
		g.leavers--
	}
	a.membership = unclaimed
	if a.FollowsFrom != 0 {
		a.membership = current
	}
}
