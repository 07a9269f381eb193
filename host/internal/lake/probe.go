package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

const (
	maxProbesInFlight = 128
	// narrowingWays is how many parts one round of probes cuts a stretch into.
	narrowingWays = 32
	// nearby is how many neighbours a survey tries one by one, before its steps start to grow.
	nearby = 32
	// answerLifetime is how long a failed search's answers serve the next attempt.
	answerLifetime = time.Minute
	// none stands for no object, and is below every index.
	none = int64(-1)
)

// search is the state of Newest and TimesFrom, which take turns.
//
// A search is hundreds of requests, and would never finish against a flaky server
// if one failure sent it back to its start. So its answers outlive a failure.
type search struct {
	turn *semaphore.Weighted

	present map[int64]bool
	began   time.Time
	// refused says that some object was taken for absent because it was refused.
	refused bool

	// tip is the newest object found so far, and polls counts the looks past it.
	tip   int64
	polls int
}

func newSearch() *search { return &search{turn: semaphore.NewWeighted(1), tip: none} }

func (s *search) run(ctx context.Context, steps func() error) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	if time.Since(s.began) > answerLifetime {
		s.present = map[int64]bool{}
		s.began, s.refused = time.Now(), false
	}
	err := steps()
	if err == nil || isAbsent(err) {
		s.began = time.Time{}
	}
	return err
}

// probe returns those of the objects that exist, in ascending order. It reads no body.
func (s *Store) probe(ctx context.Context, indexes []int64, eitherSuffix bool) ([]int64, error) {
	indexes = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(indexes))), func(index int64) bool {
		return index < s.layout.lowestIndex() || index > s.layout.highestIndex()
	})
	answered := func(index int64) bool { _, ok := s.search.present[index]; return ok }
	// Ask again at once only while most probes are answered. Backing off is the caller's job.
	for open := slices.DeleteFunc(slices.Clone(indexes), answered); len(open) > 0; {
		asked := len(open)
		err := s.ask(ctx, open, eitherSuffix)
		if open = slices.DeleteFunc(open, answered); 2*len(open) > asked {
			return nil, err
		}
	}
	return slices.DeleteFunc(indexes, func(index int64) bool { return !s.search.present[index] }), nil
}

// ask records an answer for each object that gives one, and returns one of the failures.
func (s *Store) ask(ctx context.Context, indexes []int64, eitherSuffix bool) error {
	var group errgroup.Group
	var mutex sync.Mutex
	group.SetLimit(maxProbesInFlight)
	for _, index := range indexes {
		group.Go(func() error {
			body, key, err := s.open(ctx, index, eitherSuffix)
			if err == nil {
				body.Close()
			} else if !isAbsent(err) {
				return fmt.Errorf("looking for %s: %w", key, err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			s.search.present[index] = err == nil
			s.search.refused = s.search.refused || errors.Is(err, fs.ErrPermission)
			return nil
		})
	}
	return group.Wait()
}

// edge returns an object that exists and whose neighbour towards absent does not,
// as near to absent as the probes show. It works in either direction.
func (s *Store) edge(ctx context.Context, present, absent int64) (int64, error) {
	for max(absent-present, present-absent) > 1 {
		cuts := make([]int64, narrowingWays+1)
		for i := range cuts {
			cuts[i] = present + (absent-present)*int64(i)/narrowingWays
		}
		cuts = slices.Compact(cuts)
		found, err := s.probe(ctx, cuts[1:len(cuts)-1], false)
		if err != nil {
			return none, err
		}
		last := len(cuts) - 2
		for last > 0 && !slices.Contains(found, cuts[last]) {
			last--
		}
		present, absent = cuts[last], cuts[last+1]
	}
	return present, nil
}

// farthest is how many ledgers away a survey looks: twenty years' worth.
const farthest = 1 << 27

// survey lists objects on one side of an index: the nearby ones, and then at distances
// that grow by one part in fineness. So past a gap it hits any run of objects that is
// at least that part of the gap long.
func (l layout) survey(from, direction, fineness int64) (indexes []int64) {
	for distance := int64(1); distance <= max(nearby, l.index(farthest)); {
		indexes = append(indexes, from+direction*distance)
		if distance < nearby {
			distance++
		} else {
			distance += max(1, distance/fineness)
		}
	}
	return indexes
}
