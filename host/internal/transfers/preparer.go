package transfers

import (
	"cmp"
	"context"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/span"
)

// preparer brings a picker's memory up to the ledger at which it is to go on.
type preparer struct {
	*picker
	packs     *packdir.Reader
	published *packdir.TransferReader
}

// recall has the history read the ledgers that an announcement in a ledger may need, as far as the sources have them.
// Each part that it has read is passed to took.
func (p *preparer) recall(ctx context.Context, chain *index.Sources, next uint32, took func(index.Part) error) error {
	wanted := p.lackedBefore(next)
	if wanted.Empty() {
		return nil
	}
	available, err := chain.Holds(ctx, span.SetOf(wanted))
	if err != nil {
		return err
	}
	return chain.Read(ctx, available, func(part index.Part) error {
		if err := eachDigest(part, p.remember); err != nil {
			return err
		}
		return took(part)
	})
}

// lackedBefore returns the ledgers that recall would read.
func (p *preparer) lackedBefore(next uint32) span.Span {
	lacked := span.Span{From: p.firstRemembered(next), To: next - 1}
	if p.history.From != 0 && p.history.From <= lacked.From {
		lacked.From = max(lacked.From, p.history.Through+1)
	}
	return lacked
}

// eachDigest passes on the digest of each ledger of a part.
func eachDigest(part index.Part, take func(*digest.Digest) error) error {
	digests, err := digest.Split(part.Digests)
	if err != nil {
		return err
	}
	for ledger := part.Ledgers.From; ledger <= part.Ledgers.To; ledger++ {
		// The first ledger of a network has no meta, and no transaction.
		const genesis = 1
		d := digest.Digest{Ledger: ledger, IsUndecodable: ledger != genesis}
		if at, found := slices.BinarySearchFunc(digests, ledger, func(d digest.Digest, ledger uint32) int { return cmp.Compare(d.Ledger, ledger) }); found {
			d = digests[at]
		}
		if err := take(&d); err != nil {
			return err
		}
	}
	return nil
}

// catchUp has the watchlist take in the packs and the published rows, up to a ledger.
func (p *preparer) catchUp(last uint32) error {
	lacked := span.Span{From: p.watchlist.Through + 1, To: last}
	if lacked.Empty() {
		p.watchlist.From = max(p.watchlist.From, 1)
		return nil
	}
	// These records all count as of one ledger, so the list cannot be cut back to an earlier one.
	p.watchlist.From = last
	p.watchlist.Through = last
	covered := p.published.Covered()
	err := p.packs.Walk(span.SetOf(lacked), func(piece packdir.Piece) error {
		if piece.Damage != nil {
			return piece.Damage
		}
		for i := range piece.Rows {
			from := inherited
			if covered.Covers(span.Of(piece.Rows[i].ID.Ledger())) {
				from = announced
			}
			p.watchlist.watch(piece.Rows[i].Address, from)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = p.published.Walk(lacked, func(piece packdir.TransferPiece) error {
		for i := range piece.Rows {
			// The packs lack an announcement whose ledger was too large for them.
			p.watchlist.watch(prefixOf(&piece.Rows[i].Address), announced)
			p.watchlist.adopt(&piece.Rows[i])
		}
		return piece.Err()
	})
	return cmp.Or(err, p.watchlist.Err())
}
