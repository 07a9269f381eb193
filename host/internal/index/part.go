package index

import (
	"context"
	"errors"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Part is whole ledgers from a source, with what a pack keeps of their announcements.
type Part struct {
	Ledgers span.Span
	Network string
	// Rows are in the order of their ledgers, and must not be changed.
	Rows []wire.Row
	// Times are in no order, and may lie outside Ledgers.
	Times []wire.Mark
	// Digests are empty unless the source was asked for whole ledgers. They may be of other ledgers too.
	Digests []byte
}

// DecodePart reads an IndexPage delivery. Its contracts are numbered as the core numbers them.
func DecodePart(delivery []byte) (Part, error) {
	page, ok := wire.DecodePage(delivery)
	if !ok {
		return Part{}, errors.New("the core delivered a malformed page")
	}
	return Part{Ledgers: span.Span{From: page.From, To: page.To}, Network: page.Network, Rows: page.Rows, Times: page.Times, Digests: page.Digests}, nil
}

// Source is what packs are compared with or rebuilt from.
type Source interface {
	// Name names the source in messages, so it holds no secret.
	Name() string
	// Holds returns those of the wanted ledgers that the source claims to have.
	Holds(ctx context.Context, wanted span.Set) (span.Set, error)
	// Read passes on the wanted ledgers in order. It skips those that the source turns out to lack.
	Read(ctx context.Context, wanted span.Set, take func(Part) error) error
}

// Copy is the Source for other packs.
type Copy struct {
	Packs *packdir.Reader
	Label string
	// Warn hears of each damaged pack, whose ledgers are skipped.
	Warn func(string)
}

// Name implements Source.
func (c Copy) Name() string { return c.Label }

// Holds implements Source.
func (c Copy) Holds(_ context.Context, wanted span.Set) (span.Set, error) {
	return wanted.Within(c.Packs.Covered()), nil
}

// Read implements Source. The first part carries all the manifest's close times.
func (c Copy) Read(ctx context.Context, wanted span.Set, take func(Part) error) error {
	unsentTimes := c.Packs.Times
	return c.Packs.Walk(wanted, func(piece packdir.Piece) error {
		if piece.Damage != nil {
			c.Warn(piece.Damage.Error())
			return ctx.Err()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		part := Part{Ledgers: piece.Ledgers, Network: c.Packs.Network, Rows: piece.Rows, Times: unsentTimes}
		unsentTimes = nil
		return take(part)
	})
}
