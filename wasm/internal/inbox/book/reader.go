package book

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
)

// Listener hears what a merge changed. Either function may be nil.
type Listener struct {
	Account func(*Account)
	Payment func(*Payment)
}

// reader merges records into a book, and remembers what is wrong with them.
type reader struct {
	book *Book
	// early are coverage records that came before some of their payments. Each is in its account's earlyKeys.
	early []earlyCoverage

	// Each of these is a problem of one kind, or nil. They are reported in this order,
	// because a newer format explains what looks like damage, and damage explains a misfit.
	newer  *fault.Error // the store has a later format
	damage *fault.Error // a record is unreadable or missing
	misfit *fault.Error // the store has another scope or network
}

// maxCoverageRecords bounds the coverage records of one recipient, who has one for each writer that ran at the same time.
const maxCoverageRecords = 1000

// earlyCoverage is a coverage record that has been read, and that its account has not taken in yet.
type earlyCoverage struct {
	account *Account
	*coverageRecord
	// read is set once the whole store has been read since the record came.
	read bool
}

// ready reports whether the book has the payments of the ledgers that the record adds.
func (c *earlyCoverage) ready() bool {
	a := c.account
	if a.stored.count < c.announcements.count {
		return false
	}
	// The count is not enough, since the book's announcements may be other ones than the writer had.
	if c.read || c.announcements == a.stored {
		return true
	}
	addedLedgers := c.Covered.Minus(a.Covered)
	return len(addedLedgers) == 0
}

// merge implements Book.Merge. It takes in coverage last, after the payments that came with it.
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
		a := c.account
		wasWaiting := i < len(waiting)
		switch {
		case a.Removed:
			r.book.Queued.delete(c.key)
		case len(a.coverageKeys)+len(a.earlyKeys) > maxCoverageRecords:
			r.refuseDamaged("a recipient has too many records of coverage")
		case c.ready():
			a.earlyKeys = withoutKey(a.earlyKeys, c.key)
			r.takeCoverage(c, changed)
		case wasWaiting:
			r.early = append(r.early, c)
		case !slices.Contains(a.earlyKeys, c.key):
			r.early = append(r.early, c)
			a.earlyKeys = append(a.earlyKeys, c.key)
			missed = true
		}
	}
	return missed
}

func withoutKey(keys []string, unwanted string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return key == unwanted })
}

// take takes in a record, unless it is one of coverage. That it returns, since it must wait for
// the payments that came with it. For any other record, the result has no account.
func (r *reader) take(next *record, changed Listener) earlyCoverage {
	var none earlyCoverage
	kind := next.key[:min(len(next.key), kindSize)]
	accountKey, rest, _ := strings.Cut(next.key[len(kind):], "/")
	switch {
	case len(next.value) == 0:
		// An empty value is a deletion. A writer deletes only what a newer record or a removal replaces, so the book forgets no fact.
		if a := r.book.byKey.Get(accountKey); a != nil && kind == coverageKey {
			a.coverageKeys = withoutKey(a.coverageKeys, next.key)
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
	a := r.book.account(accountKey)
	ok := true
	switch {
	case a.Removed && kind != removalKey: // another writer had not heard of the removal
		r.book.Queued.delete(next.key)
	case kind == coverageKey:
		var c *coverageRecord
		c, ok = decodeCoverage(next)
		if ok {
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

// takeAnnouncement reports whether the record could be read.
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

// takeFunds reports whether the record could be read.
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
	b := r.book
	a := c.account
	if b.Network == "" {
		b.Network = c.network
	}
	if c.network != "" && c.network != b.Network {
		if r.misfit == nil {
			r.misfit = &fault.Error{Code: fault.WrongNetwork, Remedy: fault.StartAfresh, Message: "the store was written on another network too"}
		}
		return
	}
	trusted, closedBy := chain.Vet(c.mark, c.Covered.Extent().To)
	if trusted.Ledger > b.Mark.Ledger {
		b.Mark = trusted
	}
	if closedBy.Time != 0 {
		a.unproved = c.mark
		a.closedBy = closedBy
	}
	a.Join(&c.Coverage)
	if !slices.Contains(a.coverageKeys, c.key) {
		a.coverageKeys = append(a.coverageKeys, c.key)
	}
	changed.account(a)
}

// takeScoped reads the header, or a recipient's record. It looks at the version
// before the checksum, because a later version may have another kind of checksum.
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
	if r.book.scope == (Scope{}) {
		r.book.scope = scope
	}
	own := r.book.scope
	switch {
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
	if r.misfit == nil {
		r.misfit = &fault.Error{Code: fault.InvalidStore, Remedy: fault.StartAfresh,
			Message: "the store was made " + how + ", and was left as it is. To go on with it, give the " + option + " that it was made with"}
	}
}

func (r *reader) refuseDamaged(how string) {
	if r.damage == nil {
		r.damage = &fault.Error{Code: fault.InvalidStore, Remedy: fault.StartAfresh,
			Message: "the store is damaged (" + how + "), and was left as it is. To go on with it, restore it from a copy"}
	}
}

// problem implements Book.Problem.
func (r *reader) problem(whole bool) *fault.Error {
	if whole && r.lacksRecord() {
		r.refuseDamaged("a record is missing")
	}
	return cmp.Or(r.newer, r.damage, r.misfit)
}

// lacksRecord reports whether the records so far imply one that has not come: a payment, the header or a recipient.
func (r *reader) lacksRecord() bool {
	lacksPayments := len(r.early) > 0
	lacksHeader := len(r.book.Accounts) > 0 && !r.book.headed
	unnamed := func(a *Account) bool { return !a.Removed && a.MetaAddress == "" }
	return lacksPayments || lacksHeader || slices.ContainsFunc(r.book.Accounts, unnamed)
}
