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
	// narrowingWays is how many parts one round of probes cuts the objects in question into.
	narrowingWays = 32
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
	// turn guards all the other fields. It is not a mutex, so that a caller can stop waiting.
	turn *semaphore.Weighted

	// answers says whether each object that has been probed exists.
	answers map[int64]bool
	// answersExpire is zero once a search has come to a result, since the next one must see what is new.
	answersExpire time.Time
	// sawRefusal says that one of the answers took an object for absent because it was refused.
	sawRefusal bool

	// tip is the index of the newest object found so far, or none.
	tip int64
	// polls counts the looks past the tip.
	polls int
}

func newSearch() *search { return &search{turn: semaphore.NewWeighted(1), tip: none} }

// run waits for its turn, and then runs one attempt at a search.
func (s *search) run(ctx context.Context, attempt func() error) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	if time.Now().After(s.answersExpire) {
		s.answers = map[int64]bool{}
		s.answersExpire = time.Now().Add(answerLifetime)
		s.sawRefusal = false
	}
	err := attempt()
	if err == nil || isAbsent(err) {
		s.answersExpire = time.Time{}
	}
	return err
}

func (s *search) isAnswered(index int64) bool {
	_, answered := s.answers[index]
	return answered
}

// probe returns those of the objects that exist, in ascending order. It reads no body.
func (s *Store) probe(ctx context.Context, indexes []int64, suffixes suffixChoice) ([]int64, error) {
	indexes = slices.Compact(slices.Sorted(slices.Values(indexes)))
	indexes = slices.DeleteFunc(indexes, func(index int64) bool { return !s.layout.isPossible(index) })

	unanswered := slices.DeleteFunc(slices.Clone(indexes), s.search.isAnswered)
	for len(unanswered) > 0 {
		asked := len(unanswered)
		err := s.ask(ctx, unanswered, suffixes)
		unanswered = slices.DeleteFunc(unanswered, s.search.isAnswered)
		// Failed probes are repeated at once only while most succeed. Backing off is the caller's job.
		if 2*len(unanswered) > asked {
			return nil, err
		}
	}
	return slices.DeleteFunc(indexes, func(index int64) bool { return !s.search.answers[index] }), nil
}

// ask records an answer for each object that gives one, and returns one of the failures.
func (s *Store) ask(ctx context.Context, indexes []int64, suffixes suffixChoice) error {
	var group errgroup.Group
	group.SetLimit(maxProbesInFlight)
	// The probes share the caller's turn, so they need a lock of their own.
	var mutex sync.Mutex
	for _, index := range indexes {
		group.Go(func() error {
			body, key, err := s.open(ctx, index, suffixes)
			exists := err == nil
			if exists {
				body.Close()
			} else if !isAbsent(err) {
				return fmt.Errorf("looking for %s: %w", key, err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			s.search.answers[index] = exists
			if errors.Is(err, fs.ErrPermission) {
				s.search.sawRefusal = true
			}
			return nil
		})
	}
	return group.Wait()
}

// edge returns an object that exists and whose neighbour towards absent does not,
// as near to absent as the probes show. It works in either direction.
func (s *Store) edge(ctx context.Context, present, absent int64) (int64, error) {
	for max(absent-present, present-absent) > 1 {
		// The cuts run from present to absent. Those two are known, and the rest are probed.
		cuts := make([]int64, narrowingWays+1)
		for i := range cuts {
			cuts[i] = present + (absent-present)*int64(i)/narrowingWays
		}
		cuts = slices.Compact(cuts)
		found, err := s.probe(ctx, cuts[1:len(cuts)-1], knownSuffix)
		if err != nil {
			return none, err
		}
		last := len(cuts) - 2
		for last > 0 && !slices.Contains(found, cuts[last]) {
			last--
		}
		present = cuts[last]
		absent = cuts[last+1]
	}
	return present, nil
}
