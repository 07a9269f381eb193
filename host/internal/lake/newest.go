package lake

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
)

const (
	// coarse and fine are a survey's fineness: about 100 probes, and about 750.
	coarse = 4
	fine   = 50
)

// Newest returns the last ledger of the store's newest object. known is a ledger
// that the store is thought to hold, or zero. If no object can be found, the
// error wraps fs.ErrNotExist.
//
// The first call looks far past any gap. Later ones cost two probes while nothing is new.
func (s *Store) Newest(ctx context.Context, known uint32) (newest uint32, err error) {
	err = s.search.run(ctx, func() error {
		var tip int64
		var err error
		if s.search.tip == none || s.layout.index(known) > s.search.tip+1 {
			tip, err = s.findTip(ctx, known)
		} else {
			tip, err = s.pollTip(ctx, s.search.tip)
		}
		if err == nil && s.search.refused {
			err = s.checkAccess(ctx, tip)
		}
		if err == nil {
			s.search.tip = tip
			_, newest = s.layout.span(tip)
		}
		return err
	})
	return newest, err
}

func (s *Store) findTip(ctx context.Context, known uint32) (int64, error) {
	if lister, ok := s.objects.(Lister); ok {
		return s.listTip(ctx, lister, ".")
	}
	near, genesis := s.layout.index(max(known, firstLedger)), s.layout.lowestIndex()
	for _, guesses := range [][]int64{
		{near},
		slices.Concat(s.layout.survey(near, +1, coarse), s.layout.survey(near, -1, coarse), []int64{genesis}),
		s.layout.survey(genesis, +1, fine),
	} {
		found, err := s.probe(ctx, guesses, true)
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
		above := s.layout.survey(tip, +1, coarse)
		found, err := s.probe(ctx, above, true)
		if err != nil || len(found) == 0 {
			return tip, err
		}
		tip = slices.Max(found)
		if next := slices.Index(above, tip) + 1; next < len(above) {
			if tip, err = s.edge(ctx, tip, above[next]); err != nil {
				return none, err
			}
		}
	}
}

// pollTip looks for the next object, and at one further on. That one is at another
// distance each time, so that a gap cannot pass for the end for long.
func (s *Store) pollTip(ctx context.Context, tip int64) (int64, error) {
	distances := [...]int64{2, 3, 2, 5, 2, 9, 2, 33, 2, 257}
	s.search.polls++
	further := tip + distances[s.search.polls%len(distances)]
	found, err := s.probe(ctx, []int64{tip + 1, further}, false)
	switch {
	case err != nil || len(found) == 0:
		return tip, err
	case slices.Max(found) == further:
		return s.climb(ctx, further)
	default:
		return s.edge(ctx, tip+1, further)
	}
}

// checkAccess tells a store that refuses absent objects from one that has begun to refuse them all.
func (s *Store) checkAccess(ctx context.Context, index int64) error {
	body, key, err := s.open(ctx, index, true)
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
		key, stem := path.Join(folder, name), s.layout.stem(index)
		if key == stem+".zst" || key == stem+".zstd" {
			return index, s.checkAccess(ctx, index)
		}
		if key == path.Dir(stem) {
			if tip, err := s.listTip(ctx, lister, key); err != errNoObjects { //nolint:errorlint // It is never wrapped.
				return tip, err
			}
		}
	}
	return none, errNoObjects
}

var errNoObjects = fmt.Errorf("the store holds no ledgers: %w", fs.ErrNotExist)
