package stream

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/pipeline"
)

// readAhead scans in three stages, each on its own goroutine.
// One reads the announcements, one cuts them into batches for the workers, and the caller's delivers the matches.
func (s *stream[A]) readAhead(announcements iter.Seq2[A, error]) error {
	reader := pipeline.Start(announcements, s.window)
	stopReading := sync.OnceFunc(reader.Stop)
	defer stopReading()
	// Cancelling stops the reading even while the caller is busy with a match.
	unregister := context.AfterFunc(s.task.Context(), stopReading)
	defer unregister()
	defer s.task.Cancel()

	for b, err := range pipeline.ReadAhead(s.submitArrivals(reader), s.task.Workers()) {
		if err == nil {
			err = s.deliver(b)
		}
		if err != nil {
			// Leaving the loop waits for submitArrivals, which may be blocked until the task is cancelled.
			s.task.Cancel()
			return err
		}
	}
	return nil
}

// submitArrivals submits announcements as they arrive, and yields the batches in order.
func (s *stream[A]) submitArrivals(reader *pipeline.Reader[A]) iter.Seq2[*batch[A], error] {
	return func(yield func(*batch[A], error) bool) {
		for {
			arrivals, err := s.awaitArrivals(reader)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(arrivals) == 0 {
				return
			}
			if !yield(s.submit(arrivals), nil) {
				return
			}
		}
	}
}

// awaitArrivals waits for one announcement, and takes with it those that have come since, up to a batch.
// It returns none at the end.
func (s *stream[A]) awaitArrivals(reader *pipeline.Reader[A]) ([]A, error) {
	start := time.Now()
	select {
	case first, open := <-reader.Items():
		if !open {
			if err := reader.Outcome(); err != nil {
				return nil, err
			}
			// A reader that was stopped by cancelling ends with no error of its own.
			return nil, s.task.Err()
		}
		if len(s.batches) == 0 {
			s.timers.Waiting.AddSince(start)
		}
		arrivals := make([]A, min(1+len(reader.Items()), s.batchSize()))
		arrivals[0] = first
		for i := 1; i < len(arrivals); i++ {
			arrivals[i] = <-reader.Items()
		}
		return arrivals, nil
	case <-s.task.Done():
		return nil, s.task.Err()
	}
}

// readSequentially reads a window, scans it, and only then reads on.
func (s *stream[A]) readSequentially(announcements iter.Seq2[A, error]) error {
	var window []A
	for announcement, readErr := range announcements {
		if readErr != nil {
			// The matches that came before the error are delivered first.
			if err := s.scanWindow(window); err != nil {
				return err
			}
			return readErr
		}
		window = append(window, announcement)
		if len(window) < s.window && !s.task.Cancelled() {
			continue
		}
		if err := s.scanWindow(window); err != nil {
			return err
		}
		window = window[:0]
	}
	return s.scanWindow(window)
}

func (s *stream[A]) scanWindow(window []A) error {
	var batches []*batch[A]
	for part := range slices.Chunk(window, s.batchSize()) {
		batches = append(batches, s.submit(part))
	}
	for _, b := range batches {
		if err := s.deliver(b); err != nil {
			return err
		}
	}
	return s.task.Err()
}
