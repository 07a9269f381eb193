package book

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

// Announcement is one announcement of a payment.
type Announcement struct {
	// ID holds only the ledger if it is Unverified.
	ID         eventid.ID
	Unverified bool
	// Estimated means that its source gave no close time.
	Estimated bool
	// Members is its JSON object, without the closing brace: a match's fields but for the recipient, and its time.
	Members string
}

// A place is an announcement's id, with these suffixes where they apply, in this order.
const (
	unverifiedSuffix = "u"
	estimatedSuffix  = "e"
)

// place returns the part of the announcement's record key that tells it from the payment's others.
// A place has all that ranks announcements, so that opening a store parses no JSON of theirs.
func (a *Announcement) place() string {
	place := a.ID.Append(nil)
	if a.Unverified {
		place = append(place, unverifiedSuffix...)
	}
	if a.Estimated {
		place = append(place, estimatedSuffix...)
	}
	return string(place)
}

// announcementAt is the inverse of place. The result has no Members.
func announcementAt(place string) (a Announcement, ok bool) {
	place, a.Estimated = strings.CutSuffix(place, estimatedSuffix)
	place, a.Unverified = strings.CutSuffix(place, unverifiedSuffix)
	a.ID, ok = eventid.Parse(place)
	return a, ok
}

// outranks reports whether a speaks for the payment better than another: verified, then earlier, then with its details.
func (a *Announcement) outranks(other *Announcement) bool {
	switch {
	case a.Unverified != other.Unverified:
		return other.Unverified
	case a.ID != other.ID:
		return a.ID.Before(other.ID)
	}
	return other.Estimated && !a.Estimated
}

// Payment is an address that is a recipient's, however often it was announced.
type Payment struct {
	Account *Account
	Address string
	// Handed is set once the caller has acknowledged it.
	Handed bool
	// Funds is the latest lookup.
	Funds Funds
	// Rows are what an index of transfers has said of it, in the order of their subjects.
	Rows []*Row

	// index is its place in its account's Payments.
	index int
	// best is the announcement that outranks the others. It is set once the payment is Announced.
	best Announcement
	// places has the place of every announcement, stored or not.
	places places
	// unsaved are the announcements that no write has yet.
	unsaved []Announcement
	// fundsUnsaved means that Funds is not stored yet.
	fundsUnsaved bool
}

// FirstLedger returns the ledger of the announcement that speaks for it.
func (p *Payment) FirstLedger() uint32 { return p.best.ID.Ledger() }

// LastLedger returns the ledger of its latest announcement.
func (p *Payment) LastLedger() uint32 {
	last, _ := announcementAt(p.places.last())
	return last.ID.Ledger()
}

// Observe takes in a lookup, which with overrides holds even if it is of an earlier ledger. It reports whether Funds has changed, and the payment is to be saved.
func (p *Payment) Observe(f Funds, overrides bool) (changed bool) {
	if overrides && f.Ledger < p.Funds.Ledger {
		p.Funds.Ledger = 0
	}
	changed = p.Funds.join(f)
	p.fundsUnsaved = p.fundsUnsaved || changed
	return changed
}

// Announced reports whether any announcement of it is known. While a store is being read, none may be.
func (p *Payment) Announced() bool { return p.places.count() > 0 }

// enoughAnnouncements is how many of a payment's are listed. Anyone can repeat an announcement without end.
const enoughAnnouncements = 100

// isSurplus reports whether the payment has enough announcements, and this one is neither its best nor its latest.
func (p *Payment) isSurplus(a *Announcement, place string) bool {
	return p.places.count() >= enoughAnnouncements && !a.outranks(&p.best) && place < p.places.last()
}

// note adds an announcement to the payment, and reports whether it was new.
func (p *Payment) note(a *Announcement, place string) bool {
	first := !p.Announced()
	if !p.places.add(place) {
		return false
	}
	if first && !p.Handed {
		p.Account.Unhanded++
	}
	if first || a.outranks(&p.best) {
		p.best = *a
	}
	return true
}

// dropUnsaved takes in that another writer has stored an announcement, and reports whether this one had yet to.
func (p *Payment) dropUnsaved(place string) bool {
	before := len(p.unsaved)
	p.unsaved = slices.DeleteFunc(p.unsaved, func(a Announcement) bool { return a.place() == place })
	return len(p.unsaved) < before
}

func (p *Payment) noteHanded() {
	if p.Announced() && !p.Handed {
		p.Account.Unhanded--
	}
	p.Handed = true
}

func (p *Payment) key(kind string) string { return kind + p.Account.key + "/" + p.Address }

// Save adds the payment's unsaved announcements, funds and rows to a write.
func (p *Payment) Save(to *Changes) {
	for i := range p.unsaved {
		announcement := &p.unsaved[i]
		to.put(p.key(paymentKey)+"/"+announcement.place(), announcement.Members)
		p.Account.stored.add(p.Address, announcement)
	}
	if p.fundsUnsaved {
		to.put(p.key(fundsKey), p.Funds.record())
	}
	for _, r := range p.Rows {
		r.save(to)
	}
	p.unsaved = nil
	p.fundsUnsaved = false
}

// Receipts returns, as a JSON list, the keys of the records that would show the payment to be owed no more.
// One is its acknowledgement, and the other its recipient's removal, which deletes that.
func (p *Payment) Receipts() string { return p.Account.receipts(p.key(handedKey)) }

// encodeIDs returns the ids of the earliest verified announcements, as a JSON list.
func (p *Payment) encodeIDs() string {
	var ids json.List
	count := 0
	previous := ""
	for _, place := range p.places.inOrder() {
		// An announcement has two places if one source gave its close time and another did not.
		id := strings.TrimSuffix(place, estimatedSuffix)
		if id == previous || strings.HasSuffix(id, unverifiedSuffix) {
			continue
		}
		ids.Add([]byte(`"` + id + `"`))
		previous = id
		count++
		if count == enoughAnnouncements {
			break
		}
	}
	return ids.Text()
}

// Describe starts the object that hosts receive for a payment. It lacks the recipient, and any lookup from before a ledger.
func (b *Book) Describe(p *Payment, object *json.Object, fundsFrom uint32) {
	object.Continue(p.best.Members)
	var funds Funds
	if p.Funds.Ledger >= fundsFrom {
		funds = p.Funds
	}
	var s statement
	if b.ShowsTransfers {
		s = statementOf(p)
	}
	if isRead := b.ShowsTransfers && b.IsRead(p); isRead || len(s.transfers) > 0 {
		doubt := cmp.Or(s.mark, p.Account.Transfers.doubt(p.FirstLedger()), b.Group.transfersFor(p.Account).doubt(p.FirstLedger()))
		if !isRead {
			doubt = cmp.Or(doubt, unread)
		}
		object.Raw("transfers", s.transfers.Text())
		object.BoolIfSet("transfersArePartial", doubt != "")
		object.StringIfSet("whyPartial", doubt)
		// An account of which a partial list says nothing may exist all the same.
		if doubt == "" || s.funds.Account != "" || len(s.claimable) > 0 {
			s.funds.Account = cmp.Or(s.funds.Account, Absent)
			s.funds.Ledger = max(s.funds.Ledger, p.FirstLedger())
			funds.join(s.funds)
			funds.addUnasked(s.funds.Balances)
		}
	}
	if funds.Ledger != 0 {
		out := funds.encode()
		out.ListIfSet("claimable", s.claimable)
		object.Raw("funds", string(out.Close()))
	}
	object.Raw("announcements", p.encodeIDs())
}
