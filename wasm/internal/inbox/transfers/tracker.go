package transfers

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
)

// Role is what an inbox does for an account.
type Role uint8

const (
	// Keyless means that its key has not been added, so nothing is read for it.
	Keyless Role = iota
	// Passive means that another writer reads for it.
	Passive
	// Active means that this writer does.
	Active
)

// tracker keeps the transfer coverage of the group and of each account. It never sees a payment, so no request can depend on one.
//
// An account whose history has reached the group's frontier is finished, and a new ledger costs nothing for it.
type tracker struct {
	book   *book.Book
	roleOf func(*book.Account) Role
	// groupFrom is the first ledger that any member of the group follows from.
	groupFrom uint32
	// groupSize counts the ledgers that the group has covered, once for each contract.
	groupSize uint32

	// unfinished are looked at one by one. isUnfinished is set for the same accounts.
	unfinished   []*book.Account
	isUnfinished book.Notes[bool]
}

func (t *tracker) reconsider(a *book.Account) {
	if isUnfinished := t.isUnfinished.At(a.Index); !*isUnfinished {
		*isUnfinished = true
		t.unfinished = append(t.unfinished, a)
	}
}

// takeGroup reports whether the group has covered more since it was last called.
func (t *tracker) takeGroup(from uint32) (hasGrown bool) {
	before := t.groupSize
	t.groupFrom = from
	t.groupSize = 0
	for _, ledgers := range t.book.Group.Covered {
		t.groupSize += ledgers.Len()
	}
	return t.groupSize != before
}

// coveredFor returns the covered announcements that an account's own stages are for.
func (t *tracker) coveredFor(a *book.Account) book.Spans {
	covered := t.book.Contracts.OfListed(a.Covered)
	if a.FollowsFrom == 0 {
		return covered
	}
	return covered.Between(1, a.FollowsFrom-1)
}

func (t *tracker) coveredForGroup() book.Spans {
	if t.book.Group.Members == 0 {
		return nil
	}
	return t.book.Group.Covered.Between(t.groupFrom, eventid.MaxLedger)
}

// weigh returns the standing of all, and lets go of the accounts that are finished. It also reports whether this writer reads for anyone.
func (t *tracker) weigh(h *horizon, e *edition) (s standing, anyActive bool) {
	group := &t.book.Group
	anyActive = group.Members > 0
	s.add(&group.Transfers, t.coveredForGroup(), h, false)
	if frontier := group.Transfers.Frontier(); frontier != 0 {
		s.addStage(frontier, h, false)
	}
	stillUnfinished := t.unfinished[:0]
	for _, a := range t.unfinished {
		role := t.roleOf(a)
		anyActive = anyActive || role == Active
		if role != Keyless {
			s.add(&a.Transfers, t.coveredFor(a), h, role == Passive)
		}
		t.isUnfinished[a.Index] = role != Keyless && !t.isFinished(a, e)
		if t.isUnfinished[a.Index] {
			stillUnfinished = append(stillUnfinished, a)
		}
	}
	t.unfinished = stillUnfinished
	return s, anyActive
}

// isFinished reports whether the group's frontier is all that an account needs.
func (t *tracker) isFinished(a *book.Account, e *edition) bool {
	hasOwnStage := slices.ContainsFunc(a.Transfers.Stages, func(stage book.Stage) bool { return !stage.Follows })
	return a.FollowsFrom != 0 && !hasOwnStage && a.Transfers.Unread(t.coveredFor(a)).IsEmpty() && len(e.mendable(&a.Transfers)) == 0
}

// advance takes in a reading. It returns the accounts that it has given a gap.
func (t *tracker) advance(read book.Reading, isNewest bool) (gapped []*book.Account) {
	group := &t.book.Group
	if group.Members > 0 {
		gapsBefore := group.Transfers.Gaps.Len()
		group.Unsaved = group.Transfers.Advance(t.coveredForGroup(), read) || group.Unsaved
		if isNewest && read.Kind == book.Held && group.Transfers.Frontier() == 0 {
			group.Transfers.StartFrontier(read.Ledgers.To)
			group.Unsaved = true
		}
		if group.Transfers.Gaps.Len() != gapsBefore {
			gapped = t.members()
		}
	}
	for _, a := range t.unfinished {
		if t.roleOf(a) != Active {
			continue
		}
		gapsBefore := a.Transfers.Gaps.Len()
		t.advanceAccount(a, read)
		if a.Transfers.Gaps.Len() != gapsBefore {
			gapped = append(gapped, a)
		}
	}
	return gapped
}

func (t *tracker) advanceAccount(a *book.Account, read book.Reading) {
	frontier := t.book.Group.Transfers.Frontier()
	mayFollow := a.FollowsFrom != 0 && frontier != 0
	// The stages that follow are brought up to date first, so that Advance does not take them for stages that lag.
	joinedBefore := mayFollow && a.Transfers.Follow(frontier)
	advanced := a.Transfers.Advance(t.coveredFor(a), read)
	// The reading may have brought another stage up to the frontier.
	joinedAfter := mayFollow && a.Transfers.Follow(frontier)
	if joinedBefore || advanced || joinedAfter {
		a.Unsaved = true
	}
}

func (t *tracker) members() []*book.Account {
	return slices.DeleteFunc(slices.Clone(t.book.Accounts), func(a *book.Account) bool { return a.FollowsFrom == 0 })
}

// mend has the index read again wherever it now knows more than it did. It returns the accounts concerned, which have left the group.
func (t *tracker) mend(e *edition) (mended []*book.Account) {
	// The group's doubts become each member's own, and go with the last that leaves.
	if e.firstMended(&t.book.Group.Transfers) != 0 {
		mended = t.members()
		for _, a := range mended {
			t.book.Group.Leave(a)
			t.reconsider(a)
		}
	}
	for _, a := range t.unfinished {
		if from := e.firstMended(&a.Transfers); from != 0 && t.roleOf(a) == Active {
			t.book.RereadTransfers(a, from)
			mended = append(mended, a)
		}
	}
	return mended
}
