package simulation

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
)

type shownTransfer struct {
	ID, Kind, Asset, Amount, StealthAddress, MetaAddress string
	Ledger                                               uint32
	Time                                                 time.Time
}

type shownFunds struct {
	Account  string
	Ledger   uint32
	Balances []struct{ Asset, Amount string }
}

func amountOf(stroops int64) string { return fmt.Sprintf("0.%07d", max(stroops, -stroops)) }

func (p *shownPayment) key() [32]byte {
	key, _ := hex.DecodeString(p.EphemeralPubKey)
	return [32]byte(key)
}

// judgeTransfer requires that a transfer happened, and has the id that it always had.
func (s *inboxSchedule) judgeTransfer(key [32]byte, t *shownTransfer) movement {
	all := s.chain.movementsOf(key)
	at := slices.IndexFunc(all, func(m movement) bool { return m.ledger == t.Ledger })
	s.require(at >= 0 && t.Ledger <= s.latest(), "%+v never happened", *t)
	m := all[at]
	isRight := t.Amount == amountOf(m.stroops) && (t.Kind == "sent") == (m.stroops < 0) && (t.Asset != "native") == m.isFake
	s.require(isRight && t.Time.Unix() == s.chain.closeTime(m.ledger), "%+v is not %+v", *t, m)
	name := fmt.Sprint(t.StealthAddress, t.Ledger)
	for _, pair := range [][2]string{{name, t.ID}, {t.ID, name}} {
		known, isKnown := s.transferIDs[pair[0]]
		s.require(!isKnown || known == pair[1], "%s was %s, and now is %s", pair[0], known, pair[1])
		s.transferIDs[pair[0]] = pair[1]
	}
	return m
}

func (w *writer) requireRowStored(m *member, t *shownTransfer) {
	store := &w.wallet.store
	key := fmt.Sprintf("t/%s/%s/%s/%d", m.key, t.StealthAddress, t.ID, 2*t.Ledger)
	w.require(store.has(key) || store.removed(m.account) || w.outlivedStore, "%+v is given out before it is stored", *t)
}

// judgeMoney requires that all which a payment says of money is true.
func (w *writer) judgeMoney(m *member, p *shownPayment) {
	s := w.wallet
	for i := range p.Transfers {
		s.judgeTransfer(p.key(), &p.Transfers[i])
		w.requireRowStored(m, &p.Transfers[i])
		w.require(i == 0 || p.Transfers[i-1].Ledger < p.Transfers[i].Ledger, "%+v is not oldest first", p.Transfers)
	}
	// A partial list, or one that is being read, may have an old balance under the ledger of a later transfer of another asset.
	if f := p.Funds; f != nil && !p.TransfersArePartial && f.Ledger <= max(w.summary.TransfersTip.Ledger, 1) || f != nil && s.index == nil {
		stroops, isOpen := s.chain.balanceOf(p.key(), f.Ledger)
		isRight := (f.Account == "open") == isOpen && (!isOpen || f.Balances[0].Amount == amountOf(stroops))
		w.require(isRight, "%s is said to have %+v, and had %d", p.StealthAddress, *f, stroops)
	}
}

// judgeLists requires that each list which is not marked as partial has every transfer up to the tip that is shown.
func (w *writer) judgeLists() {
	tip := w.summary.TransfersTip.Ledger
	w.require(tip <= w.wallet.latest(), "its transfers are known to ledger %d, which has not closed", tip)
	if w.summary.State == "failed" {
		return
	}
	for _, m := range w.members {
		for _, p := range m.payments {
			if p.Transfers == nil || p.TransfersArePartial || m.isRescanning || w.removing[m.person] {
				continue
			}
			for _, moved := range w.chain.movementsOf(p.key()) {
				isListed := slices.ContainsFunc(p.Transfers, func(t shownTransfer) bool { return t.Ledger == moved.ledger })
				w.require(isListed || moved.ledger > tip, "transfers are known to %d, but %s, of ledger %d, lacks %+v", tip, p.StealthAddress, p.Ledger, moved)
			}
		}
	}
}

// judgeListsAreRead is for an inbox that says it has all that the index has, up to a ledger.
func (w *writer) judgeListsAreRead(m *member, last uint32) {
	for _, p := range m.payments {
		if w.isListed(p) && p.Ledger <= last && m.covered.firstLacked(span{p.Ledger, p.Ledger}) == 0 {
			w.require(p.Transfers != nil && p.WhyPartial != "unread", "it has read the index to %d, but not for %+v", last, *p)
			w.require(w.summary.TransfersTip.Ledger >= last, "it has read the index to %d, and shows %d", last, w.summary.TransfersTip.Ledger)
		}
	}
}

func (w *writer) isListed(p *shownPayment) bool {
	return slices.Contains(w.wallet.listed, slices.Index(contractIDs, p.ContractID))
}

func (w *writer) judgeTransferHandover(t *shownTransfer) *member {
	s := w.wallet
	at := slices.IndexFunc(s.chain.events, func(e chainEvent) bool { return e.address() == t.StealthAddress })
	w.require(at >= 0, "%+v is of no announced address", *t)
	key := s.chain.events[at].key
	m := w.member(int(key[0]))
	w.require(m != nil && t.MetaAddress == people[m.person].MetaAddress, "%+v is handed over for somebody else", *t)
	moved := s.judgeTransfer(key, t)
	w.require(moved.stroops > 0 && !moved.isFake && !moved.isOwn, "%+v is handed over, and is %+v", *t, moved)
	w.requireRowStored(m, t)
	w.require(w.settings["transferHandover"] == true && !w.handing && !w.closing, "a handover came unasked, or beside another")
	w.require(!w.knows["h/"+m.key+"/"+t.StealthAddress+"/"+t.ID], "%s is handed over again, after its acknowledgement was stored", t.ID)
	w.require(s.company != locking || w.isDeposed || s.locks[m.person].writer == w, "a passive writer hands over")
	return m
}

// isOwnMove reports whether the transfer with an id is one that needs no handler to be settled.
func (s *inboxSchedule) isOwnMove(address, id string) bool {
	key := s.chain.events[slices.IndexFunc(s.chain.events, func(e chainEvent) bool { return e.address() == address })].key
	return slices.ContainsFunc(s.chain.movementsOf(key), func(m movement) bool {
		return m.isOwn && strings.HasPrefix(id, fmt.Sprintf("%019d-", uint64(m.ledger)<<32|1<<12))
	})
}

// judgeLookup requires that a request names the addresses of one person.
func (s *inboxSchedule) judgeLookup(keys [][32]byte) {
	for _, key := range keys {
		s.require(key[0] == keys[0][0] && key[0] < household, "a lookup names the addresses of persons %d and %d", keys[0][0], key[0])
	}
}

// judgeMoneyAtRest is for a writer that has had a healthy index for long enough.
func (w *writer) judgeMoneyAtRest(last uint32) {
	s := w.wallet
	index := s.index
	if index == nil || index.harmedLedger != 0 {
		return
	}
	for _, m := range w.members {
		w.judgeListsAreRead(m, last)
		for _, p := range m.payments {
			isInDoubt := p.Ledger < index.first || index.hole.first != 0 || !w.isListed(p) || p.WhyPartial == "unread"
			w.require(!p.TransfersArePartial || isInDoubt, "%+v is partial, though the index has all of it", *p)
			for _, t := range p.Transfers {
				isOwed := w.settings["transferHandover"] == true && t.Kind == "received" && t.Asset == "native"
				w.require(!isOwed || s.store.has("h/"+m.key+"/"+t.StealthAddress+"/"+t.ID), "%+v was never handed over", t)
			}
		}
	}
}
