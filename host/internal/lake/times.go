package lake

import (
	"context"
	"fmt"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// TimesFrom returns the close times of the first object from a ledger on. The store is known to hold the ledger newest.
func (s *Store) TimesFrom(ctx context.Context, ledger, newest uint32) ([]wire.Mark, error) {
	var times []wire.Mark
	err := s.search.run(ctx, func() error {
		object, found, err := s.firstObjectFrom(ctx, max(ledger, firstLedger), newest)
		if err != nil {
			return err
		}
		if len(object.Times) == 0 {
			return fmt.Errorf("the close time of ledger %d is in a newer format, or %w: give a ledger number in place of the date", found, ErrDamaged)
		}
		times = object.Times
		return nil
	})
	return times, err
}

// firstObjectFrom reads the object that holds a ledger or, if that is in a gap, the object after the gap.
// It also returns the ledger that it read the object for.
func (s *Store) firstObjectFrom(ctx context.Context, ledger, newest uint32) (Object, uint32, error) {
	object, err := s.read(ctx, ledger)
	isInGap := isAbsent(err) && ledger < newest
	if !isInGap {
		return object, ledger, err
	}
	next, err := s.edge(ctx, s.layout.index(newest), s.layout.index(ledger))
	if err != nil {
		return Object{}, 0, err
	}
	ledger = s.layout.ledgers(next).From
	object, err = s.read(ctx, ledger)
	return object, ledger, err
}
