package simulation

import (
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// recent is how many of the newest ledgers an inbox may still be fetching while it says that it is synced.
const recent = 12

type summary struct {
	State    string
	Error    *report
	Progress float64
	Tip      struct {
		Ledger uint32
		Time   time.Time
	}
	TransfersTip struct{ Ledger uint32 }
	Followed     [2]uint32
	Owed         int
	Warnings     []report
}

type update struct {
	summary
	Removed    []int
	Recipients []struct {
		Number        int
		MetaAddress   string
		Covered, Gaps ledgerSet
		Follows       uint32
		CoveredSince  time.Time
		GapTimes      [][2]time.Time
	}
	Payments []*shownPayment
	Settled  []struct {
		Ticket uint32
		Error  *report
	}
}

type shownPayment struct {
	ID, StealthAddress, EphemeralPubKey, Time, MetaAddress string
	Ledger                                                 uint32
	Unverified, TimeIsEstimate                             bool
	Announcements                                          []string
	Recipient                                              int
	ContractID                                             string

	Transfers           []shownTransfer
	TransfersArePartial bool
	WhyPartial          string
	Funds               *shownFunds
}

// paymentsIn is the plain loop that an inbox must agree with.
func (s *inboxSchedule) paymentsIn(a *account, covered ledgerSet, contracts ...int) iter.Seq[*chainEvent] {
	return func(yield func(*chainEvent) bool) {
		for _, pair := range covered {
			for _, e := range s.chain.payments(pair[0], pair[1]) {
				if int(e.key[0]) == a.person && slices.Contains(contracts, e.contract) && !s.otherKeys && !yield(&e) {
					return
				}
			}
		}
	}
}

// judgeAnnouncement requires that all which is said of a payment happened, to this person.
func (s *inboxSchedule) judgeAnnouncement(a *account, p *shownPayment) {
	var ids []string
	own := false
	for i := range s.chain.events {
		if e := &s.chain.events[i]; int(e.key[0]) == a.person && e.address() == p.StealthAddress && hex.EncodeToString(e.key[:]) == p.EphemeralPubKey {
			ids = append(ids, e.at.ID())
			own = own || e.at.Ledger == p.Ledger && (e.at.ID() == p.ID || p.Unverified && s.chain.isUndecodable(p.Ledger))
		}
	}
	s.require(own && p.Unverified == (p.ID == "") && p.Time != "", "%+v is no payment to person %d", *p, a.person)
	s.require(p.Ledger >= s.earliestAllowed(a), "%+v lies before every start", *p)
	for _, id := range p.Announcements {
		s.require(slices.Contains(ids, id), "%s did not announce %s", id, p.StealthAddress)
	}
}

func (s *inboxSchedule) earliestAllowed(a *account) uint32 {
	ledger := a.starts[0].earliestAllowed(s.chain)
	for _, from := range a.starts {
		ledger = min(ledger, from.earliestAllowed(s.chain))
	}
	return ledger
}

func (s *inboxSchedule) judgeCoverage(a *account, before, now ledgerSet) {
	s.require(now.includes(before), "the coverage of person %d shrank from %v to %v", a.person, before, now)
	extent := now.extent()
	s.require(len(now) == 0 || extent.first >= s.earliestAllowed(a) && extent.last <= s.latest(), "person %d has %v, before every start or after the chain's end", a.person, now)
}

func (w *writer) judgeSecrecy(text string) {
	for _, person := range people[:household] {
		w.require(!strings.Contains(text, person.ViewingKey), "a key has left the core")
	}
}

// requireNo allows a request to fail only if a write has.
func (w *writer) requireNo(failure *report) {
	if failure != nil && (!w.writeFailed || failure.Code != "store_failed") && (!w.closing || failure.Code != "closed") {
		w.fail("a request failed: " + failure.Message)
	}
}

func (w *writer) shown(number int) *member {
	m := w.members[number]
	w.require(m != nil, "number %d is shown, and has no key", number)
	return m
}

func (w *writer) judgeUpdate(u *update) {
	s := w.wallet
	w.summary = u.summary
	for _, p := range u.Payments {
		w.judgePayment(w.shown(p.Recipient), p)
	}
	for _, r := range u.Recipients {
		m := w.shown(r.Number)
		w.require(r.MetaAddress == people[m.person].MetaAddress, "number %d is shown as somebody else", r.Number)
		m.follows, m.gaps, m.coveredSince, m.gapTimes = r.Follows, r.Gaps, r.CoveredSince, r.GapTimes
		w.judgeShown(m, r.Covered)
	}
	for _, m := range w.members {
		if last := len(m.covered) - 1; m.follows != 0 && m.follows == u.Followed[0] && m.covered[last][1] != u.Followed[1] {
			w.judgeShown(m, append(slices.Clone(m.covered[:last]), [2]uint32{m.covered[last][0], u.Followed[1]}))
		}
	}
	w.judgeLists()
	w.require(u.Tip.Ledger <= s.latest(), "its tip, %d, has not closed", u.Tip.Ledger)
	w.require((u.State == "failed") == (u.Error != nil) && u.Progress >= 0 && u.Progress <= 1, "the summary is at odds with itself: %+v", u.summary)
	switch {
	case u.Error != nil && u.Error.Code != s.doom:
		w.requireNo(u.Error)
	case u.State == "synced" && s.endedAt == 0: // a reset may not show at once
		for _, m := range w.members {
			top := max(m.covered.extent().last, s.surelySeen(w.openedOn))
			w.judgeWhole(m, m.promised, top-min(top, recent))
		}
	}
}

// judgeShown requires that a member has every payment in the ledgers that are now shown as covered.
func (w *writer) judgeShown(m *member, covered ledgerSet) {
	s := w.wallet
	if m.isRescanning {
		m.covered = nil
	}
	s.judgeCoverage(m.account, m.covered, covered)
	m.covered = covered
	for e := range s.paymentsIn(m.account, m.covered, s.listed...) {
		p := m.payments[e.address()]
		if p == nil || !slices.Contains(p.Announcements, e.at.ID()) && (!s.chain.isUndecodable(e.at.Ledger) || p.Unverified && p.Ledger > e.at.Ledger) {
			w.fail(fmt.Sprintf("%v is shown as covered for person %d, but announcement %s of ledger %d is not: %+v", m.covered, m.person, e.at.ID(), e.at.Ledger, p))
		}
	}
}

func (w *writer) judgePayment(m *member, p *shownPayment) {
	w.wallet.judgeAnnouncement(m.account, p)
	w.requireStored(m, p)
	w.judgeMoney(m, p)
	w.require(slices.IsSorted(p.Announcements) && len(slices.Compact(slices.Clone(p.Announcements))) == len(p.Announcements), "%+v has ids out of order, or twice", *p)
	w.require(p.Unverified == (len(p.Announcements) == 0) && (p.Unverified || p.ID == p.Announcements[0]), "%+v is not its earliest verified announcement", *p)
	if before := m.payments[p.StealthAddress]; before != nil {
		for _, id := range before.Announcements {
			w.require(slices.Contains(p.Announcements, id), "%+v has lost announcement %s", *p, id)
		}
	}
	m.payments[p.StealthAddress] = p
}

func (w *writer) requireStored(m *member, p *shownPayment) {
	store := &w.wallet.store
	stored := func(e chainEvent) bool {
		return e.address() == p.StealthAddress && store.hasAnnouncement(m.account, &e)
	}
	w.require(store.removed(m.account) || w.outlivedStore || slices.ContainsFunc(w.chain.between(p.Ledger, p.Ledger), stored), "%+v is given out before it is stored", *p)
}

// judgeWhole requires that a member is covered from some starts to a ledger.
func (w *writer) judgeWhole(m *member, promised []start, last uint32) {
	for _, from := range promised {
		first := from.latestAllowed(w.chain, w.wallet.oldestHeld())
		// A date that no source reached was guessed at, so there may be coverage before it.
		if len(m.covered) > 0 && !m.wasRescanned && !slices.ContainsFunc(m.starts, func(from start) bool { return from.time != 0 || from.now != 0 }) {
			first = min(first, m.covered.extent().first)
		}
		lacked := m.covered.firstLacked(span{max(first, firstLakeLedger), last})
		w.require(lacked == 0 && len(m.gaps) == 0, "it is synced, but person %d lacks ledger %d: it has %v from %+v, and the gaps %v", m.person, lacked, m.covered, from, m.gaps)
	}
}

func (w *writer) judgeHandover(p *shownPayment) *member {
	m := w.member(slices.IndexFunc(people, func(r devnet.Recipient) bool { return r.MetaAddress == p.MetaAddress }))
	w.require(m != nil, "a payment is handed over for somebody who has no key")
	w.wallet.judgeAnnouncement(m.account, p)
	w.requireStored(m, p)
	w.require(p.Funds == nil || p.Funds.Ledger >= p.Ledger, "%+v is handed over with a figure from before its announcement", *p)
	w.require(w.settings["handover"] == true && !w.handing && !w.closing, "a handover came unasked, or beside another")
	w.require(!w.knows["h/"+m.key+"/"+p.StealthAddress], "%s is handed over again, after its acknowledgement was stored", p.StealthAddress)
	w.require(w.wallet.company != locking || w.isDeposed || w.wallet.locks[m.person].writer == w, "a passive writer hands over")
	return m
}

// judgeClosed requires that all which a writer has shown is stored.
func (w *writer) judgeClosed() {
	for _, m := range w.members {
		stored, _ := w.wallet.store.storedFor(m.account)
		isExcused := w.writeFailed || w.wallet.store.removed(m.account) || w.wallet.store.wasRestored || w.wallet.company >= hearing
		isStored := !slices.Contains(w.wallet.listed, 0) || stored[contractIDs[0]].includes(m.covered)
		w.require(isExcused || isStored, "it closed with %v shown and %v stored", m.covered, stored)
	}
}

// judgeRest is for a writer that has had healthy sources for long enough.
func (w *writer) judgeRest(tip uint32) {
	s, held := w.wallet, w.wallet.held()
	w.judgeFigures()
	for _, m := range w.members {
		for _, gap := range m.gaps {
			for _, pair := range held {
				w.require(gap[1] < pair[0] || gap[0] > pair[1], "person %d has the gap %v, but a source has %v", m.person, gap, pair)
			}
		}
		for _, from := range m.account.promised {
			first := max(from.latestAllowed(s.chain, s.oldestHeld()), firstLakeLedger)
			// Where a gap begins is an estimate, if no source reaches the date.
			if gaps := m.gaps.extent(); len(m.gaps) > 0 && from.time+int64(from.now) != 0 && first < s.oldestHeld() {
				first = max(first, min(gaps.first, s.oldestHeld()))
			}
			lacked := slices.Concat(m.covered, m.gaps).firstLacked(span{first, tip})
			w.require(lacked == 0, "ledger %d is neither covered nor a gap for person %d: it has %v and %v from %+v", lacked, m.person, m.covered, m.gaps, from)
		}
		w.require(len(m.gaps) == 0 || w.summary.State == "incomplete", "it is %s, with the gaps %v", w.summary.State, m.gaps)
		for address := range m.payments {
			w.require(w.settings["handover"] != true || s.store.has("h/"+m.key+"/"+address), "%s was never handed over", address)
		}
	}
}

// judgeFigures requires that the tip, the progress and the dates are those of what is shown.
func (w *writer) judgeFigures() {
	var top uint32
	var covered, lacked float64
	isExact := true
	for _, m := range w.members {
		top = max(top, m.covered.extent().last)
		covered, lacked = covered+m.covered.count(), lacked+m.gaps.count()
		// What a rescan spares lies before the start.
		isExact = isExact && !m.wasRescanned
		w.require(len(m.gapTimes) == len(m.gaps) || m.gapTimes == nil && w.summary.Tip.Time.IsZero(), "the gaps %v have the dates %v", m.gaps, m.gapTimes)
		for i, times := range m.gapTimes {
			w.judgeDate(times[0], m.gaps[i][0])
			w.judgeDate(times[1], m.gaps[i][1])
		}
		if len(m.covered) > 0 {
			w.judgeDate(m.coveredSince, m.covered[0][0])
		}
	}
	w.require(w.summary.Tip.Ledger == top, "its tip is %d, with ledgers up to %d covered", w.summary.Tip.Ledger, top)
	w.judgeDate(w.summary.Tip.Time, top)
	if size := covered + lacked; isExact && size > 0 {
		// Each may lack the newest ledgers, or a false tip's.
		tolerance := 0.0002 + household*(recent+50)/size
		w.require(math.Abs(w.summary.Progress-covered/size) <= tolerance, "its progress is %v, with %v of %v ledgers covered", w.summary.Progress, covered, size)
	}
}

// judgeDate allows for an estimate from a close time that is some way off.
func (w *writer) judgeDate(said time.Time, ledger uint32) {
	if said.IsZero() {
		w.require(ledger == 0 || slices.ContainsFunc(storesOf[*rpcNode](w.schedule), func(n *rpcNode) bool { return n.noTimes }), "ledger %d has no date", ledger)
		return
	}
	age := float64(w.wallet.latest()) - float64(ledger)
	w.require(math.Abs(float64(said.Unix()-w.chain.closeTime(ledger))) <= 9000+3*math.Abs(age), "ledger %d did not close near %v", ledger, said)
}
