package book

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// News is what has changed in a book. An item may be listed more than once.
type News struct {
	Accounts []*Account
	Payments []*Payment
}

// Reader merges records into a book, and remembers what is wrong with them. Records may come in any order, and any number of times.
type Reader struct {
	book *Book
	// waiting are records of coverage. They are judged last, once the payments that came with them are known.
	waiting []record
	merger  merger
	// storedContracts are those of the header.
	storedContracts []Contract
	news            News

	// Each of these is a problem of one kind, or nil. They are reported in this order,
	// because a newer format explains what looks like damage, and damage explains a misfit.
	newer  *fault.Error // the store has a later format
	damage *fault.Error // a record is unreadable
	misfit *fault.Error // the store has other tags
}

// NewReader returns the reader of a book that is still empty.
func NewReader(b *Book) *Reader { return &Reader{book: b, merger: merger{book: b}} }

// Read takes in a part of a reading of the whole store.
func (r *Reader) Read(data []byte) News {
	r.takeAll(data)
	return r.takeNews()
}

// FinishReading says that the whole store has been read. Coverage whose payments the store has lost is dropped, so that it is scanned again.
func (r *Reader) FinishReading() News {
	contracts := &r.book.Contracts
	if len(contracts.Listed) == 0 {
		contracts.Listed = r.storedContracts
	}
	if len(contracts.Listed) == 0 { // version 1 does not name them
		contracts.Listed = []Contract{{}}
	}
	contracts.recallDates(r.storedContracts)
	r.merger.takeReading(r.decodeWaiting(), &r.news)
	return r.takeNews()
}

// Hear takes in one write of another writer. The whole store must be read again if an earlier write may have been missed.
// So it must if the write has the header: that writer may have found the store empty, because it was deleted.
func (r *Reader) Hear(data []byte) (_ News, reread bool) {
	hasHeader := r.takeAll(data)
	missed := r.merger.takeWrite(r.decodeWaiting(), &r.news)
	return r.takeNews(), missed || hasHeader
}

// Problem returns what is wrong with the records so far, if anything is.
func (r *Reader) Problem() *fault.Error { return cmp.Or(r.newer, r.damage, r.misfit, r.merger.problem) }

func (r *Reader) takeNews() News {
	news := r.news
	r.news = News{}
	return news
}

func (r *Reader) takeAll(data []byte) (hasHeader bool) {
	for len(data) > 0 {
		var next record
		next, data = nextRecord(data)
		r.take(&next)
		hasHeader = hasHeader || next.key == headerKey
	}
	return hasHeader
}

func (r *Reader) decodeWaiting() (decoded []*coverageRecord) {
	for i := range r.waiting {
		c, ok := decodeCoverage(&r.waiting[i], &r.book.Contracts)
		if !ok {
			r.refuseDamaged("a record is of no known form")
			break
		}
		decoded = append(decoded, c)
	}
	r.waiting = nil
	return decoded
}

func (r *Reader) take(next *record) {
	kind, owner, rest := splitKey(next.key)
	switch {
	case len(next.value) == 0:
		// An empty value is a deletion. A writer deletes only what a newer record or a removal replaces, so the book forgets no fact.
		if a := r.book.byKey.Get(owner); a != nil && (kind == coverageKey || kind == formerCoverageKey) {
			r.merger.takeDeletion(a, next.key, &r.news)
		}
	case next.key == headerKey:
		r.takeVersioned(next, &Account{})
		if r.book.header == "" {
			r.book.header = next.members()
		}
	case kind == noteKey:
	case !next.sound:
		r.refuseDamaged("a record's checksum is wrong, or it is not ours")
	case kind == coverageKey || kind == formerCoverageKey || kind == groupKey:
		r.waiting = append(r.waiting, record{key: next.key, value: slices.Clone(next.value)})
	default:
		if ok := r.takeOfAccount(r.book.account(owner), kind, rest, next); !ok {
			r.refuseDamaged("a record is of no known form")
		}
	}
}

// takeOfAccount reports whether the record could be read. rest is what its key has after the account.
func (r *Reader) takeOfAccount(a *Account, kind, rest string, next *record) (ok bool) {
	address, subject, _ := strings.Cut(rest, "/")
	switch {
	case a.Removed && kind != removalKey: // another writer had not heard of the removal
		r.book.Queued.delete(next.key)
	case kind == paymentKey:
		return r.takeAnnouncement(a, address, subject, next)
	case kind == fundsKey:
		return r.takeFunds(a.payment(address), next)
	case kind == rowKey:
		return r.takeRow(a.payment(address), subject, next)
	case kind == handedKey && subject != "":
		a.payment(address).row(subject).Handed = true
	case kind == handedKey:
		a.payment(address).noteHanded()
	case kind == recipientKey:
		r.takeVersioned(next, a)
		r.news.Accounts = append(r.news.Accounts, a)
	case kind == removalKey:
		if !a.Removed {
			r.book.erase(a)
			r.news.Accounts = append(r.news.Accounts, a)
		}
	default:
		return false
	}
	return true
}

func (r *Reader) takeAnnouncement(a *Account, address, place string, from *record) (ok bool) {
	announcement, ok := announcementAt(place)
	if !ok {
		return false
	}
	announcement.Members = from.members()
	p := a.payment(address)
	if isNew := p.note(&announcement, place); isNew || p.dropUnsaved(place) {
		a.stored.add(address, &announcement)
		r.news.Payments = append(r.news.Payments, p)
	}
	return true
}

func (r *Reader) takeFunds(p *Payment, from *record) (ok bool) {
	f, ok := decodeFunds(from)
	if !ok {
		return false
	}
	if changed := p.Funds.join(f); changed && p.Announced() {
		r.news.Payments = append(r.news.Payments, p)
	}
	return true
}

func (r *Reader) takeRow(p *Payment, subject string, from *record) (ok bool) {
	isNews, ok := p.takeStored(subject, from)
	if isNews && p.Announced() {
		r.news.Payments = append(r.news.Payments, p)
	}
	return ok
}

// takeVersioned reads the header, or a recipient's record. It looks at the version
// before the checksum, because a later version may have another kind of checksum.
func (r *Reader) takeVersioned(from *record, a *Account) {
	var written int64
	var tags string
	j := &json.Reader{Data: from.value}
	for name := range j.Members() {
		switch string(name) {
		case "version":
			written = j.Int()
		case "contracts":
			if j.Peek() == '[' {
				r.storedContracts = decodeListed(j)
			} else {
				a.formerContracts = j.Text()
			}
		case "tags":
			tags = j.Text()
		case "metaAddress":
			a.MetaAddress = j.Text()
		case "name":
			a.Name = j.Text()
		default:
			j.Skip()
		}
	}
	if r.book.tags == "" {
		r.book.tags = tags
	}
	switch {
	case written > version:
		r.newer = fault.New(fault.InvalidStore, "the store has format version "+text.Int(written)+", and was left as it is. Use a newer stealthscan")
	case !from.sound || !j.Finish() || written < 1:
		r.refuseDamaged("its description is unreadable")
	case tags != r.book.tags:
		r.misfit = &fault.Error{Code: fault.InvalidStore, Remedy: fault.StartAfresh, Message: "the store was made with tags " + mask.Quote(tags) +
			", not " + mask.Quote(r.book.tags) + ", and was left as it is. To go on with it, give the tags that it was made with"}
	}
}

func (r *Reader) refuseDamaged(how string) { r.damage = cmp.Or(r.damage, damaged(how)) }

func damaged(how string) *fault.Error {
	return &fault.Error{Code: fault.InvalidStore, Remedy: fault.StartAfresh,
		Message: "the store is damaged (" + how + "), and was left as it is. To go on with it, restore it from a copy"}
}
