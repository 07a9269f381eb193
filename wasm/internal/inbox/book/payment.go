package book

import (
	"strconv"
	"strings"

	"github.com/stealthscan/stealthscan/internal/eventid"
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

// place is the part of its record's key that tells it from others. It says all that ranks announcements, so that opening a store parses none.
func (a *Announcement) place() string {
	place := a.ID.Append(nil)
	if a.Unverified {
		place = append(place, 'u')
	}
	if a.Estimated {
		place = append(place, 'e')
	}
	return string(place)
}

func announcementAt(place string) (a Announcement, ok bool) {
	place, a.Estimated = strings.CutSuffix(place, "e")
	place, a.Unverified = strings.CutSuffix(place, "u")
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
	Funds  Funds
	// These are not stored. WithCourier belongs to the inbox's courier, and Lookup to package funds.
	WithCourier bool
	Lookup      any

	best Announcement
	// places are those of all its announcements. Those of unsaved are not stored yet.
	places  places
	unsaved []Announcement
	// fundsUnsaved means that Funds is not stored yet.
	fundsUnsaved bool
}

// LastLedger returns the ledger of its latest announcement.
func (p *Payment) LastLedger() uint32 {
	last, _ := announcementAt(p.places.last())
	return last.ID.Ledger()
}

// Observe takes in a lookup. It reports whether Funds has changed, and the payment is to be saved.
func (p *Payment) Observe(f Funds) (changed bool) {
	changed = p.Funds.join(f)
	p.fundsUnsaved = p.fundsUnsaved || changed
	return changed
}

// Announced reports whether any announcement of it is known. While a store is being read, none may be.
func (p *Payment) Announced() bool { return !p.places.empty() }

// note reports whether an announcement is new.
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

func (p *Payment) noteHanded() {
	if p.Announced() && !p.Handed {
		p.Account.Unhanded--
	}
	p.Handed = true
}

func (p *Payment) key(kind string) string { return kind + p.Account.key + "/" + p.Address }

// Save adds what is new of it to a write.
func (p *Payment) Save(to *Changes) {
	for i := range p.unsaved {
		place := p.unsaved[i].place()
		to.put(p.key(paymentKey)+"/"+place, p.unsaved[i].Members)
		p.Account.stored.add(p.Address, place)
	}
	if p.fundsUnsaved {
		to.put(p.key(fundsKey), p.Funds.record())
	}
	p.unsaved, p.fundsUnsaved = nil, false
}

// AppendJSON appends the payment as hosts receive it, with its recipient's number.
func (p *Payment) AppendJSON(out []byte, recipient int) []byte {
	out = append(out, p.best.Members...)
	if p.Funds.Ledger != 0 {
		out = append(append(out, `,"funds":`...), p.Funds.encode().Close()...)
	}
	out = append(out, `,"announcements":[`...)
	last := ""
	for _, place := range p.places.inOrder() {
		if id := strings.TrimSuffix(place, "e"); id != last && !strings.HasSuffix(id, "u") {
			if last != "" {
				out = append(out, ',')
			}
			out, last = append(append(append(out, '"'), id...), '"'), id
		}
	}
	return append(strconv.AppendInt(append(out, `],"recipient":`...), int64(recipient), 10), '}')
}
