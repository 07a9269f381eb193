package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
)

var errNoObjects = fmt.Errorf("the store holds no ledgers: %w", fs.ErrNotExist)

// Newest returns the last ledger of the store's newest object. known is a ledger
// that the store is thought to hold, or zero. If no object can be found, the
// error wraps fs.ErrNotExist.
//
// The first call looks far past any gap. Later ones cost two probes while nothing is new.
func (s *Store) Newest(ctx context.Context, known uint32) (uint32, error) {
	var newest uint32
	err := s.search.run(ctx, func() error {
		tip, err := s.currentTip(ctx, known)
		if err != nil {
			return err
		}
		if s.search.sawRefusal {
			if err := s.checkAccess(ctx, tip); err != nil {
				return err
			}
		}
		s.search.tip = tip
		newest = s.layout.ledgers(tip).To
		return nil
	})
	return newest, err
}

// currentTip returns the index of the newest object. It goes on from the last one found, unless the known ledger is well past that.
func (s *Store) currentTip(ctx context.Context, known uint32) (int64, error) {
	lastTip := s.search.tip
	if lastTip != none && s.layout.index(known) <= lastTip+1 {
		return s.pollTip(ctx, lastTip)
	}
	if lister, ok := s.objects.(Lister); ok {
		return s.listTip(ctx, lister, ".")
	}
	return s.guessTip(ctx, known)
}

// guessTip looks for any object, in rounds that each cost more than the last, and climbs from the newest that it finds.
func (s *Store) guessTip(ctx context.Context, known uint32) (int64, error) {
	near := s.layout.index(max(known, firstLedger))
	genesis := s.layout.index(firstLedger)
	rounds := [][]int64{
		{near},
		slices.Concat(s.layout.survey(near, upwards, coarse), s.layout.survey(near, downwards, coarse), []int64{genesis}),
		s.layout.survey(genesis, upwards, fine),
	}
	for _, guesses := range rounds {
		found, err := s.probe(ctx, guesses, eitherSuffix)
		if err != nil {
			return none, err
		}
		if len(found) > 0 {
			return s.climb(ctx, slices.Max(found))
		}
	}
	if known == 0 {
		return none, fmt.Errorf("probing found no object in the store; start from a ledger number that it holds: %w", fs.ErrNotExist)
	}
	return none, fmt.Errorf("the store lacks ledger %d, and probing found no other: %w", known, fs.ErrNotExist)
}

// climb goes up from an object that exists, until a survey finds none above.
func (s *Store) climb(ctx context.Context, tip int64) (int64, error) {
	for {
		above := s.layout.survey(tip, upwards, coarse)
		found, err := s.probe(ctx, above, eitherSuffix)
		if err != nil {
			return none, err
		}
		if len(found) == 0 {
			return tip, nil
		}
		tip = slices.Max(found)
		// The survey's next index is absent, so a run of objects ends between the two.
		next := slices.Index(above, tip) + 1
		if next == len(above) {
			continue
		}
		tip, err = s.edge(ctx, tip, above[next])
		if err != nil {
			return none, err
		}
	}
}

// pollDistances are how far past the tip each poll in turn looks. They vary so that a gap cannot pass for the end for long.
var pollDistances = [...]int64{2, 3, 2, 5, 2, 9, 2, 33, 2, 257}

// pollTip looks for the object after the tip, and for one further on.
func (s *Store) pollTip(ctx context.Context, tip int64) (int64, error) {
	s.search.polls++
	further := tip + pollDistances[s.search.polls%len(pollDistances)]
	found, err := s.probe(ctx, []int64{tip + 1, further}, knownSuffix)
	switch {
	case err != nil:
		return none, err
	case len(found) == 0:
		return tip, nil
	case slices.Max(found) == further:
		return s.climb(ctx, further)
	default:
		return s.edge(ctx, tip+1, further)
	}
}

// checkAccess tells a store that refuses absent objects from one that has begun to refuse them all.
func (s *Store) checkAccess(ctx context.Context, index int64) error {
	body, key, err := s.open(ctx, index, eitherSuffix)
	if err != nil {
		return fmt.Errorf("looking for %s: %w", key, err)
	}
	return body.Close()
}

// listTip returns the newest object in a folder of the store, or in its partitions.
func (s *Store) listTip(ctx context.Context, lister Lister, folder string) (int64, error) {
	names, err := lister.ListObjects(ctx, folder)
	if err != nil {
		return none, fmt.Errorf("listing the store: %w", err)
	}
	// SEP-54 names sort newest first.
	for _, name := range slices.Sorted(slices.Values(names)) {
		index, ok := s.layout.indexOfName(name)
		if !ok {
			continue
		}
		key := path.Join(folder, name)
		stem := s.layout.stem(index)
		switch key {
		case stem + usualSuffix, stem + oldSuffix:
			return index, s.checkAccess(ctx, index)
		case path.Dir(stem):
			tip, err := s.listTip(ctx, lister, key)
			// An empty partition is passed over, since an older one may have objects.
			if !errors.Is(err, errNoObjects) {
				return tip, err
			}
		}
	}
	return none, errNoObjects
}
