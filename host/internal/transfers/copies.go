package transfers

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// CompareWithCopy compares the rows of another index, if that began and stopped where this one did.
func (v *Verifier) CompareWithCopy(ctx context.Context, wanted span.Set, packs *packdir.Reader, other *packdir.TransferReader, label string) error {
	wanted = wanted.Within(other.Covered())
	if len(wanted) == 0 || !slices.Equal(basisOf(v.Packs, v.Published, wanted.Extent().To), basisOf(packs, other, wanted.Extent().To)) {
		return nil
	}
	for _, ledgers := range wanted {
		c := comparison{verifier: v, label: label, ourHoldings: lastHoldings{}, theirHoldings: lastHoldings{}, heldFrom: ledgers.From}
		if err := other.Walk(ledgers, func(theirs packdir.TransferPiece) error { return cmp.Or(theirs.Err(), ctx.Err(), c.take(theirs)) }); err != nil {
			return err
		}
		if len(c.ourHoldings)+len(c.theirHoldings) > 0 {
			v.Loosely = v.Loosely.With(span.Span{From: c.heldFrom, To: ledgers.To})
		}
	}
	return nil
}

// basisOf returns the numbers that an index's rows follow from, up to a ledger.
func basisOf(packs *packdir.Reader, published *packdir.TransferReader, last uint32) (basis [][2]uint32) {
	for _, start := range published.Starts {
		if start.Ledger <= last {
			basis = append(basis, [2]uint32{start.Ledger, start.RemembersFrom})
		}
	}
	soFar := span.SetOf(span.Span{From: 1, To: last})
	return slices.Concat(basis, published.Covered().Within(soFar).Pairs(), packs.Covered().Within(soFar).Pairs())
}

// comparison compares two indexes over one span. A file keeps only each holding's last row, so holdings are compared only where files of both end.
type comparison struct {
	verifier *Verifier
	label    string
	// These are of the ledgers from heldFrom on, and have yet to be compared.
	ourHoldings, theirHoldings lastHoldings
	heldFrom                   uint32
}

type holdingKey struct {
	address [32]byte
	asset   transferformat.Asset
}

type lastHoldings map[holdingKey]transferformat.Row

// take keeps the holdings among some rows, and returns the rest.
func (l lastHoldings) take(rows []transferformat.Row) (rest []transferformat.Row) {
	for _, row := range rows {
		key := holdingKey{row.Address, row.Asset}
		if !row.Kind.IsHolding() {
			rest = append(rest, row)
		} else if row.Ledger >= l[key].Ledger {
			row.Flags &^= transferformat.Opened
			l[key] = row
		}
	}
	return rest
}

func (c *comparison) take(piece packdir.TransferPiece) error {
	v := c.verifier
	ours, err := v.Published.Rows(piece.Ledgers)
	if err != nil || piece.Damage != nil {
		return err
	}
	ours = c.ourHoldings.take(ours)
	theirs := c.theirHoldings.take(piece.Rows)
	last := piece.Ledgers.To
	if last == piece.Entry.To && last == v.Published.Entries[v.Published.Find(last)].To {
		ours = slices.AppendSeq(ours, maps.Values(c.ourHoldings))
		theirs = slices.AppendSeq(theirs, maps.Values(c.theirHoldings))
		clear(c.ourHoldings)
		clear(c.theirHoldings)
		c.heldFrom = last + 1
	}
	lacked, extra := differences(ours, theirs)
	isInherited, err := v.inheritedAmong(slices.Concat(lacked, extra))
	isExcused := func(row transferformat.Row) bool { return isInherited[prefixOf(&row.Address)] }
	v.LeftOut += len(lacked) + len(extra)
	lacked = slices.DeleteFunc(lacked, isExcused)
	extra = slices.DeleteFunc(extra, isExcused)
	v.LeftOut -= len(lacked) + len(extra)
	v.report(piece.Ledgers, lacked, extra, c.label)
	return err
}

// inheritedAmong finds which of some rows' addresses were announced in ledgers that have only packs. Two indexes may have learnt of those at different times.
func (v *Verifier) inheritedAmong(rows []transferformat.Row) (map[prefix]bool, error) {
	isInherited := map[prefix]bool{}
	if len(rows) == 0 {
		return isInherited, nil
	}
	for i := range rows {
		isInherited[prefixOf(&rows[i].Address)] = false
	}
	earlier := v.Published.Lacks(span.Span{From: 1, To: v.Published.End()})
	err := v.Packs.Walk(earlier, func(piece packdir.Piece) error {
		for i := range piece.Rows {
			if _, isAsked := isInherited[piece.Rows[i].Address]; isAsked {
				isInherited[piece.Rows[i].Address] = true
			}
		}
		return nil
	})
	return isInherited, err
}
