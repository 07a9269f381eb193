package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"
)

// TooEarlyError says that a store starts after the time asked for, and the network before it.
type TooEarlyError struct {
	// First is the store's first ledger, and ClosedAt its time in Unix seconds.
	First    uint32
	ClosedAt int64
}

func (e *TooEarlyError) Error() string {
	return fmt.Sprintf("the store starts later, with ledger %d, which closed at %s",
		e.First, time.Unix(e.ClosedAt, 0).UTC().Format(time.RFC3339))
}

// Locate returns the last ledger up to newest that closed before a time, so the one
// after it is the first that closed at that time or later. That is 1, the genesis
// ledger, for a time before the network's start.
//
// The error is a *TooEarlyError if the store starts after that time, and wraps
// fs.ErrNotExist if the time falls in a gap.
func (s *Store) Locate(ctx context.Context, unix int64, newest uint32) (before uint32, err error) {
	err = s.search.run(ctx, func() error {
		l := locator{store: s, unix: unix, newest: newest}
		before, err = l.locate(ctx)
		return err
	})
	return before, err
}

// locator closes in on a time from both sides. A bound is zero until a ledger on its side has been read.
type locator struct {
	store        *Store
	unix         int64
	newest       uint32
	below, above closeTime
}

func (l *locator) locate(ctx context.Context) (uint32, error) {
	if err := l.read(ctx, l.newest); err != nil {
		return 0, err
	}
	for step := 0; l.above.ledger > max(l.below.ledger+1, firstLedger); step++ {
		guess := l.guess(step)
		err := l.read(ctx, guess)
		if isAbsent(err) {
			err = l.readAround(ctx, guess, err)
		}
		if errors.Is(err, errNothingBelow) {
			if l.above.unix == l.unix {
				break
			}
			return 0, &TooEarlyError{First: l.above.ledger, ClosedAt: l.above.unix}
		} else if err != nil {
			return 0, err
		}
	}
	if l.above.ledger == 0 {
		return l.newest, nil
	}
	return l.above.ledger - 1, nil
}

// guess returns a ledger strictly between the bounds.
func (l *locator) guess(step int) uint32 {
	low, high := float64(max(l.below.ledger+1, firstLedger)), float64(l.above.ledger-1)
	early := float64(l.above.unix) - float64(l.unix)
	var guess float64
	switch {
	case l.below.ledger == 0:
		// Ledgers take about 5 s. Aim to overshoot, by more each time.
		guess = high - (early/4.5+1)*float64(int64(1)<<min(step, 32))
	case step >= 6 && step%2 == 0:
		// Interpolation crawls where the pace changes, as at a halt of the network.
		guess = (low + high) / 2
	default:
		pace := (float64(l.above.unix) - float64(l.below.unix)) / float64(l.above.ledger-l.below.ledger)
		guess = float64(l.above.ledger) - early/pace
	}
	return uint32(min(max(guess, low), high))
}

// read tightens the bounds with the object that holds a ledger.
func (l *locator) read(ctx context.Context, ledger uint32) error {
	index := l.store.layout.index(ledger)
	times, ok := l.store.search.closeTimes[index]
	if !ok {
		b, err := l.store.read(ctx, ledger)
		if err != nil {
			return err
		}
		times = b.closeTimes
		l.store.search.closeTimes[index] = times
	}
	if !slices.ContainsFunc(times, func(t closeTime) bool { return t.ledger == ledger }) {
		return fmt.Errorf("the close time of ledger %d is in a newer format, or %w: give a ledger number in place of the date", ledger, ErrDamaged)
	}
	for _, t := range times {
		if t.ledger > l.newest || t.ledger <= l.below.ledger || l.above.ledger != 0 && t.ledger >= l.above.ledger {
			continue
		}
		if t.unix < l.unix {
			l.below = t
		} else {
			l.above = t
		}
	}
	return nil
}

var errNothingBelow = fmt.Errorf("no earlier object: %w", fs.ErrNotExist)

// readAround tightens the bounds with an object at either end of the gap that a ledger lies in.
func (l *locator) readAround(ctx context.Context, ledger uint32, whyAbsent error) error {
	s := l.store
	gap, above := s.layout.index(ledger), s.layout.index(l.above.ledger)
	after, err := s.edge(ctx, above, gap)
	if err != nil {
		return err
	}
	if after < above {
		first, _ := s.layout.span(after)
		return l.read(ctx, first)
	}

	below := s.layout.index(l.below.ledger)
	if l.below.ledger == 0 {
		found, err := s.probe(ctx, append(s.layout.survey(above, -1, coarse), s.layout.lowestIndex()), true)
		if err != nil {
			return err
		}
		if found = slices.DeleteFunc(found, func(index int64) bool { return index >= above }); len(found) == 0 {
			return errNothingBelow
		}
		below = slices.Max(found)
	}
	before, err := s.edge(ctx, below, above)
	if err != nil {
		return err
	}
	if _, last := s.layout.span(before); last > l.below.ledger {
		return l.read(ctx, last)
	}
	return fmt.Errorf("the date falls in a gap, after ledger %d and before %d: %w", l.below.ledger, l.above.ledger, whyAbsent)
}
