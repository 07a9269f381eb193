package lake

import (
	"context"
	"fmt"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// TimesFrom returns the close times of the first object from a ledger on. The store holds newest.
func (s *Store) TimesFrom(ctx context.Context, ledger, newest uint32) (times []wire.Mark, err error) {
	ledger = max(ledger, firstLedger)
	err = s.search.run(ctx, func() error {
		b, err := s.read(ctx, ledger)
		if isAbsent(err) && ledger < newest {
			var next int64
			if next, err = s.edge(ctx, s.layout.index(newest), s.layout.index(ledger)); err == nil {
				ledger, _ = s.layout.span(next)
				b, err = s.read(ctx, ledger)
			}
		}
		if err != nil {
			return err
		}
		if times = b.Times; len(times) == 0 {
			return fmt.Errorf("the close time of ledger %d is in a newer format, or %w: give a ledger number in place of the date", ledger, ErrDamaged)
		}
		return nil
	})
	return times, err
}
