package transfers

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

const (
	// Cap is the most transfers that are published for an address and an asset. Anyone can announce an exchange's account.
	Cap = 100
	// These bound the earlier rows that an announcement brings: the first of an address, a later one, and all of one ledger.
	mostCarried         = 1000
	mostCarriedAgain    = 32
	mostCarriedInLedger = 8000
	// mostCarriedOfOwn is the bound for an address that is known to be the owner's, and is about what a file can hold.
	mostCarriedOfOwn = 50_000
)

const historyFolder = "history"

// Own is host.OwnIndex.
type Own struct {
	AnnouncedIn func(address string) (ledger uint32)
	FirstBegan  uint32
	Remakes     bool
}

// hasBy reports whether an address is one of the owner's, and was announced by a ledger. With no owner, none is.
func (o *Own) hasBy(address *[32]byte, ledger uint32) bool {
	if o == nil || o.AnnouncedIn == nil {
		return false
	}
	announced := o.AnnouncedIn(strkey.MustEncode(strkey.VersionByteAccountID, address[:]))
	return announced != 0 && announced <= ledger
}

// picker picks the rows to publish from each ledger's digest. It must be given the ledgers in order.
type picker struct {
	history   *history
	watchlist *watchlist
	// remembersFrom is the first ledger whose funding may be published.
	remembersFrom uint32
	// own is nil for an index that is published.
	own *Own

	// ledger is the current one. candidates are the rows that it may publish, and picked those that it does.
	ledger             uint32
	candidates, picked []transferformat.Row
}

// openPicker opens the memory in a folder. Its two halves are cut back to a ledger each.
func openPicker(dir string, lastRemembered, lastPublished uint32) (*picker, error) {
	past, err := openHistory(filepath.Join(dir, historyFolder), lastRemembered)
	if err != nil {
		return nil, err
	}
	watched, err := openWatchlist(filepath.Join(dir, "watchlist"), lastPublished)
	if err != nil {
		past.Close()
		return nil, err
	}
	return &picker{history: past, watchlist: watched}, nil
}

func (p *picker) close() {
	p.history.Close()
	p.watchlist.Close()
}

func (p *picker) save() error { return cmp.Or(p.history.Save(), p.watchlist.Save()) }

// remember takes in a ledger from before those that are published.
func (p *picker) remember(d *digest.Digest) error {
	if isKnown := p.history.From <= d.Ledger && d.Ledger <= p.history.Through; isKnown || d.IsUndecodable {
		return nil
	}
	return p.read(d, func(*transferformat.Row) {})
}

// read gives the history each row of a ledger, and passes it on.
func (p *picker) read(d *digest.Digest, take func(*transferformat.Row)) error {
	p.history.beginLedger(d.Ledger)
	rows := d.Rows()
	for rows.Next() {
		p.history.note(&rows.Row)
		take(&rows.Row)
	}
	if !rows.OK() {
		return fmt.Errorf("the digest of ledger %d is malformed", d.Ledger)
	}
	return p.history.Err()
}

// pick returns the rows to file under a ledger that has these announcements. They are valid until the next call.
func (p *picker) pick(d *digest.Digest, announcements []wire.Row) ([]transferformat.Row, error) {
	p.ledger = d.Ledger
	p.candidates = p.candidates[:0]
	p.picked = p.picked[:0]
	p.watchlist.Through = d.Ledger
	p.announce(announcements)
	isWatched := map[[32]byte]bool{}
	err := p.read(d, func(row *transferformat.Row) {
		mayBeFirst := row.Kind.IsHolding() || isOfBalance(row)
		if mayBeFirst && (p.watchlist.originOf(prefixOf(&row.Address)) != unwatched || p.own.hasBy(&row.Address, p.ledger)) {
			isWatched[row.Address] = true
		}
		if isWatched[row.Address] {
			p.candidates = append(p.candidates, *row)
		}
	})
	slices.SortStableFunc(p.candidates, compareCandidates)
	for i := range p.candidates {
		p.judge(p.candidates[i])
	}
	return p.picked, cmp.Or(err, p.watchlist.Err())
}

// announce watches the announced addresses, and makes candidates of their earlier rows.
//
// A later announcement brings those rows again, since the first may have been a stranger's, which no wallet could match.
func (p *picker) announce(announcements []wire.Row) {
	from := p.firstRemembered(p.ledger)
	isRepeat := map[prefix]bool{}
	var funded []prefix
	for i := range announcements {
		announcedPrefix := prefix(announcements[i].Address)
		if _, isSeen := isRepeat[announcedPrefix]; isSeen {
			continue
		}
		isRepeat[announcedPrefix] = p.watchlist.watch(announcedPrefix, announced) != unwatched
		p.repeatMarks(announcedPrefix)
		if p.history.hasRows(announcedPrefix, from) {
			funded = append(funded, announcedPrefix)
		}
	}
	for _, each := range funded {
		share := max(mostCarriedInLedger/len(funded), 1)
		switch {
		case p.isOwn(each, from):
			p.carry(p.history.rowsOf(each, from, mostCarriedOfOwn))
		case isRepeat[each]:
			p.carryAgain(p.history.rowsOf(each, from, min(mostCarriedAgain, share)))
		default:
			p.carry(p.history.rowsOf(each, from, min(mostCarried, share)))
		}
	}
}

// isOwn reports whether the current ledger has the first true announcement of one of the owner's addresses, which has a prefix and some rows.
func (p *picker) isOwn(funded prefix, from uint32) bool {
	if p.own == nil {
		return false
	}
	rows, _ := p.history.rowsOf(funded, from, 1)
	return p.own.hasBy(&rows[0].Address, p.ledger) && !p.own.hasBy(&rows[0].Address, p.ledger-1)
}

// firstRemembered returns the first ledger whose rows an announcement in a ledger brings.
func (p *picker) firstRemembered(ledger uint32) uint32 {
	return max(p.remembersFrom, before(ledger, Week))
}

// lacksHistory reports whether an announcement in the next ledger should bring rows from before those that the history has.
func (p *picker) lacksHistory(next uint32) bool {
	return p.history.firstBefore(next) > p.firstRemembered(next)
}

// before returns the ledger that is so many before another, or the very first.
func before(ledger, count uint32) uint32 { return ledger - min(count, ledger-1) }

func (p *picker) repeatMarks(announcedPrefix prefix) {
	for _, s := range p.watchlist.standings(announcedPrefix) {
		for reason := range transferformat.Reasons {
			if s.isPartial(reason) {
				p.publish(p.markOf(&s.address, reason))
			}
		}
	}
}

func (p *picker) carry(rows []transferformat.Row, isCut bool) {
	p.candidates = append(p.candidates, rows...)
	for i := 0; isCut && i < len(rows); i++ {
		p.mark(&rows[i].Address, transferformat.Capped)
	}
}

func (p *picker) carryAgain(rows []transferformat.Row, isCut bool) {
	if !isCut {
		p.candidates = append(p.candidates, rows...)
		return
	}
	isMarked := map[[32]byte]bool{}
	for i := range rows {
		if address := &rows[i].Address; !isMarked[*address] {
			isMarked[*address] = true
			p.publish(p.markOf(address, transferformat.NotRepeated))
		}
	}
}

// compareCandidates puts each address's rows together, in the order in which they happened.
// A ledger's holdings come after its operations, with the account first, since that shows whether it is new.
func compareCandidates(a, b transferformat.Row) int {
	if order := cmp.Or(bytes.Compare(a.Address[:], b.Address[:]), cmp.Compare(a.Ledger, b.Ledger), cmp.Compare(stageOf(&a), stageOf(&b))); order != 0 {
		return order
	}
	if a.Kind.IsHolding() {
		return cmp.Or(bytes.Compare(a.Asset.Code[:], b.Asset.Code[:]), bytes.Compare(a.Asset.Issuer[:], b.Asset.Issuer[:]))
	}
	return cmp.Or(
		cmp.Compare(a.Transaction, b.Transaction), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Kind, b.Kind),
		bytes.Compare(a.Balance[:], b.Balance[:]), bytes.Compare(a.Asset.Code[:], b.Asset.Code[:]), bytes.Compare(a.Asset.Issuer[:], b.Asset.Issuer[:]))
}

func stageOf(row *transferformat.Row) int {
	switch {
	case row.Kind.IsHolding():
		return 2
	case row.Kind == transferformat.Unclaimable:
		return 1
	}
	return 0
}

// judge publishes a candidate, or marks its address as partial, or both.
func (p *picker) judge(row transferformat.Row) {
	switch {
	case row.Kind.IsTransfer():
		p.judgeTransfer(row)
	case row.Kind == transferformat.Claimable:
		// It follows the transfer of its operation, and shares that one's fate.
		if p.watchlist.tallyOf(&row).last.operation >= positionOf(&row).operation {
			p.publish(row)
		}
	case row.Kind == transferformat.Unclaimable:
		if _, isKnown := p.watchlist.offerOf(&row); isKnown {
			p.publish(row)
		} else if row.Has(transferformat.Claim) {
			p.mark(&row.Address, transferformat.UnseenBalance)
		}
	default:
		p.publish(row)
		if !p.watchlist.standingOf(&row.Address).isOpened {
			p.mark(&row.Address, transferformat.OldAccount)
		}
	}
}

func (p *picker) judgeTransfer(row transferformat.Row) {
	published := p.watchlist.tallyOf(&row)
	if published.count >= Cap && positionOf(&row).isAfter(published.last) && p.caps(&row.Address) {
		p.mark(&row.Address, transferformat.Capped)
		return
	}
	if row.Has(transferformat.Claim) {
		offer, _ := p.watchlist.offerOf(&row)
		row.Counterparty = offer.Counterparty
		row.HasCounterparty = offer.HasCounterparty
		row.Memo = offer.Memo
	}
	row.Balance = [32]byte{}
	p.publish(row)
}

// caps reports whether an address's transfers stop at the Cap. An index for one's own use spares every account whose whole life it has seen.
func (p *picker) caps(address *[32]byte) bool {
	s := p.watchlist.standingOf(address)
	return p.own == nil || s.isPartial(transferformat.OldAccount)
}

func (p *picker) mark(address *[32]byte, reason transferformat.Reason) {
	if s := p.watchlist.standingOf(address); !s.isPartial(reason) {
		p.publish(p.markOf(address, reason))
	}
}

func (p *picker) markOf(address *[32]byte, reason transferformat.Reason) transferformat.Row {
	return transferformat.Row{Address: *address, Kind: transferformat.Partial, Reason: reason, Ledger: p.ledger}
}

func (p *picker) publish(row transferformat.Row) {
	row.Filed = p.ledger
	p.watchlist.adopt(&row)
	p.picked = append(p.picked, row)
}
