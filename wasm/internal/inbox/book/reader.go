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

// Listener hears what a merge changed. Either may be nil.
type Listener struct {
	Account func(*Account)
	Payment func(*Payment)
}

// reader merges records into a book, and remembers what is wrong with them.
type reader struct {
	book *Book
	// early are coverage records that came before some of their payments.
	early []earlyCoverage
	// The first problem of each kind. A newer format explains any other, and damage a misfit.
	newer, damage, misfit *fault.Error
}

// maxCoverageRecords bounds those of one recipient, who has one for each writer that ran at the same time.
const maxCoverageRecords = 1000

type earlyCoverage struct {
	account *Account
	*coverageRecord
	// read is set once the whole store has been read since it came.
	read bool
}

// ready reports whether the book has the payments of the ledgers that it adds. As many announcements may be other ones.
func (c *earlyCoverage) ready() bool {
	a := c.account
	return c.announcements.count <= a.stored.count && (c.read || c.announcements == a.stored || len(c.Covered.Minus(a.Covered)) == 0)
}

func (r *reader) merge(data []byte, changed Listener) (missed bool) {
	var fresh []earlyCoverage
	for len(data) > 0 {
		var next record
		next, data = nextRecord(data)
		if coverage := r.take(&next, changed); coverage.account != nil {
			fresh = append(fresh, coverage)
		}
	}
	waiting := r.early
	r.early = nil
	for i, c := range slices.Concat(waiting, fresh) {
		switch a := c.account; {
		case a.Removed:
			r.book.Queued.delete(c.key)
		case len(a.coverageKeys)+len(a.earlyKeys) > maxCoverageRecords:
			r.refuseDamaged("a recipient has too many records of coverage")
		case c.ready():
			a.earlyKeys = slices.DeleteFunc(a.earlyKeys, func(key string) bool { return key == c.key })
			r.takeCoverage(c, changed)
		case i < len(waiting):
			r.early = append(r.early, c)
		case !slices.Contains(a.earlyKeys, c.key):
			r.early, a.earlyKeys, missed = append(r.early, c), append(a.earlyKeys, c.key), true
		}
	}
	return missed
}

// take takes in a record. It returns one of coverage, which must wait for the payments that came with it.
func (r *reader) take(next *record, changed Listener) (none earlyCoverage) {
	kind := next.key[:min(len(next.key), len(paymentKey))]
	accountKey, rest, _ := strings.Cut(next.key[len(kind):], "/")
	switch {
	case len(next.value) == 0:
		// Nothing is deleted but what a newer record or a removal includes.
		if a := r.book.byKey.Get(accountKey); a != nil && kind == coverageKey {
			a.coverageKeys = slices.DeleteFunc(a.coverageKeys, func(key string) bool { return key == next.key })
		}
		return none
	case next.key == headerKey:
		r.book.headed = true
		r.takeScoped(next, &Account{})
		return none
	case !next.sound:
		r.refuseDamaged("a record's checksum is wrong, or it is not ours")
		return none
	}
	a, ok := r.book.account(accountKey), true
	switch {
	case a.Removed && kind != removalKey: // another writer had not heard of the removal
		r.book.Queued.delete(next.key)
	case kind == coverageKey:
		var c *coverageRecord
		if c, ok = decodeCoverage(next); ok {
			return earlyCoverage{account: a, coverageRecord: c}
		}
	case kind == paymentKey:
		ok = takeAnnouncement(a, rest, next, changed)
	case kind == fundsKey:
		ok = takeFunds(a.payment(rest), next, changed)
	case kind == handedKey:
		a.payment(rest).noteHanded()
	case kind == recipientKey:
		r.takeScoped(next, a)
		changed.account(a)
	case kind == removalKey:
		a.erase(&r.book.Queued)
		changed.account(a)
	default:
		ok = false
	}
	if !ok {
		r.refuseDamaged("a record is of no known form")
	}
	return none
}

func (l Listener) account(a *Account) {
	if l.Account != nil {
		l.Account(a)
	}
}

func takeAnnouncement(a *Account, addressAndPlace string, from *record, changed Listener) bool {
	address, place, _ := strings.Cut(addressAndPlace, "/")
	announcement, ok := announcementAt(place)
	if !ok {
		return false
	}
	announcement.Members = from.members()
	p := a.payment(address)
	if !p.note(&announcement, place) {
		return true
	}
	a.stored.add(address, place)
	if changed.Payment != nil {
		changed.Payment(p)
	}
	return true
}

func takeFunds(p *Payment, from *record, changed Listener) bool {
	f, ok := decodeFunds(from)
	if !ok {
		return false
	}
	if news := p.Funds.join(f); news && p.Announced() && changed.Payment != nil {
		changed.Payment(p)
	}
	return true
}

func (r *reader) takeCoverage(c earlyCoverage, changed Listener) {
	b, a := r.book, c.account
	if b.Network = cmp.Or(b.Network, c.network); c.network != "" && c.network != b.Network {
		r.misfit = cmp.Or(r.misfit, &fault.Error{Code: fault.WrongNetwork, Remedy: fault.StartAfresh, Message: "the store was written on another network too"})
		return
	}
	if c.mark.Ledger > b.Mark.Ledger {
		b.Mark = c.mark
	}
	if a.Join(&c.Coverage); !slices.Contains(a.coverageKeys, c.key) {
		a.coverageKeys = append(a.coverageKeys, c.key)
	}
	changed.account(a)
}

// takeScoped reads the header, or a recipient's record. It reads the version before it trusts the checksum, which a later one may change.
func (r *reader) takeScoped(from *record, a *Account) {
	var written int64
	var scope Scope
	j := &json.Reader{Data: from.value}
	for name := range j.Members() {
		switch string(name) {
		case "version":
			written = j.Int()
		case "contracts":
			scope.Contracts = j.Text()
		case "tags":
			scope.Tags = j.Text()
		case "metaAddress":
			a.MetaAddress = j.Text()
		case "name":
			a.Name = j.Text()
		default:
			j.Skip()
		}
	}
	own := cmp.Or(r.book.scope, scope)
	switch r.book.scope = own; {
	case written > version:
		r.newer = fault.New(fault.InvalidStore, "the store has format version "+text.Int(written)+", and was left as it is. Use a newer stealthscan")
	case !from.sound || !j.Finish() || written != version:
		r.refuseDamaged("its description is unreadable")
	case scope.Contracts != own.Contracts:
		r.refuseMisfit("for other contracts", "contracts")
	case scope.Tags != own.Tags:
		r.refuseMisfit("with tags "+mask.Quote(scope.Tags)+", not "+mask.Quote(own.Tags), "tags")
	}
}

func (r *reader) refuseMisfit(how, option string) {
	r.misfit = cmp.Or(r.misfit, &fault.Error{Code: fault.InvalidStore, Remedy: fault.StartAfresh,
		Message: "the store was made " + how + ", and was left as it is. To go on with it, give the " + option + " that it was made with"})
}

func (r *reader) refuseDamaged(how string) {
	if r.damage == nil {
		r.damage = &fault.Error{Code: fault.InvalidStore, Remedy: fault.StartAfresh,
			Message: "the store is damaged (" + how + "), and was left as it is. To go on with it, restore it from a copy"}
	}
}

func (r *reader) problem(whole bool) *fault.Error {
	unnamed := func(a *Account) bool { return !a.Removed && a.MetaAddress == "" }
	if b := r.book; whole && (len(r.early) > 0 || len(b.Accounts) > 0 && !b.headed || slices.ContainsFunc(b.Accounts, unnamed)) {
		r.refuseDamaged("a record is missing")
	}
	return cmp.Or(r.newer, r.damage, r.misfit)
}
