package index

import (
	"context"
	"errors"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Part is whole ledgers, with what a pack keeps of their announcements.
type Part struct {
	packdir.Range
	Network string
	// Rows are in the order of their ledgers, and must not be changed.
	Rows []packdir.Row
	// Times may lie outside the range.
	Times []packdir.Mark
}

// DecodePart reads an IndexPage delivery. Its contracts are numbered as the core numbers them.
func DecodePart(delivery []byte) (Part, error) {
	page, ok := wire.DecodePage(delivery)
	if !ok {
		return Part{}, errors.New("the core delivered a malformed page")
	}
	part := Part{Range: packdir.Range{From: page.From, To: page.To}, Network: page.Network, Rows: make([]packdir.Row, len(page.Rows))}
	for _, mark := range page.Times {
		part.Times = append(part.Times, packdir.Mark(mark))
	}
	for i := range page.Rows {
		from, row := &page.Rows[i], &part.Rows[i]
		*row = packdir.Row{
			Contract: uint32(from.Contract), EphemeralKey: from.EphemeralKey, Address: from.Address, Tag: from.Tag, Scheme2: from.Scheme == 2,
			TagOnly: from.Flags&wire.TagOnly != 0, Untagged: from.Flags&wire.Untagged != 0, Unverified: from.Flags&wire.Unverified != 0,
		}
		row.Ledger, row.Transaction, row.Operation, row.Index = from.ID.Parts()
	}
	return part, nil
}

// Source is what packs are compared with or rebuilt from.
type Source interface {
	// Name holds no secret.
	Name() string
	// Holds returns those of some ledgers that it claims to have.
	Holds(ctx context.Context, wanted packdir.Ranges) (packdir.Ranges, error)
	// Read passes on some ledgers in order, but for those that it turns out to lack.
	Read(ctx context.Context, wanted packdir.Ranges, take func(Part) error) error
}

// Copy is the Source for other packs.
type Copy struct {
	Packs *packdir.Reader
	Label string
	// Warn hears of each damaged pack, whose ledgers are passed over.
	Warn func(string)
}

// Name implements Source.
func (c Copy) Name() string { return c.Label }

// Holds implements Source.
func (c Copy) Holds(_ context.Context, wanted packdir.Ranges) (packdir.Ranges, error) {
	return wanted.Within(c.Packs.Covered()), nil
}

// Read implements Source.
func (c Copy) Read(ctx context.Context, wanted packdir.Ranges, take func(Part) error) error {
	times := c.Packs.Times
	return c.Packs.Walk(wanted, func(piece packdir.Piece) error {
		if piece.Damage != nil {
			c.Warn(piece.Damage.Error())
			return ctx.Err()
		}
		part := Part{Range: piece.Range, Network: c.Packs.Network, Rows: piece.Rows, Times: times}
		if times = nil; ctx.Err() != nil {
			return ctx.Err()
		}
		return take(part)
	})
}
