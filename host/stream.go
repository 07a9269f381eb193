package host

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/engine"
)

const (
	defaultWindow = 1024
	maxWindow     = 1 << 20
)

// ScanAnnouncements finds the payments among the caller's own announcements, in
// their order. It reads up to o.Window ahead through a Pipeline, and scans
// whatever has arrived without waiting for more. An error from source comes
// after the matches before it.
func (s *Scanner) ScanAnnouncements(ctx context.Context, source iter.Seq2[Announcement, error], o StreamOptions) iter.Seq2[Match, error] {
	return s.stream(ctx, o, func(st *stream) error { return st.pipelined(source) })
}

// ScanAnnouncementsSequential gives the same matches as ScanAnnouncements, but
// reads a window, scans it, and only then reads on. It is for benchmarks.
func (s *Scanner) ScanAnnouncementsSequential(ctx context.Context, source iter.Seq2[Announcement, error], o StreamOptions) iter.Seq2[Match, error] {
	return s.stream(ctx, o, func(st *stream) error { return st.sequential(source) })
}

// stream is one scan of the caller's announcements.
type stream struct {
	task          *task
	options       StreamOptions
	yield         func(Match, error) bool
	metaAddresses []string
	batchSize     int
	work          chan *batch
	timers        *timers
	progress      Progress
	reported      reported
}

func (s *Scanner) stream(ctx context.Context, o StreamOptions, run func(*stream) error) iter.Seq2[Match, error] {
	return func(yield func(Match, error) bool) {
		t, err := s.newTask(ctx)
		if err == nil {
			st := &stream{task: t, options: o, yield: yield, work: make(chan *batch, s.workers), timers: newTimers()}
			err = st.run(run)
		}
		if err != nil && !errors.Is(err, errLeft) {
			yield(Match{}, err)
		}
	}
}

func (st *stream) run(scan func(*stream) error) error {
	defer st.task.end()
	o, scanner := &st.options, st.task.scanner
	tags, known := tagNumbers[o.Tags]
	switch {
	case !known:
		return invalidArgument("tags must be auto, public, legacy or ignore")
	case o.Window < 0 || o.Window > maxWindow:
		return invalidArgument("the window must be from 1 to %d, or 0 for the default", maxWindow)
	case len(o.Keys) == 0:
		return &Error{Code: ErrInvalidKey, Message: "no key was given. A scan needs a meta-address and its viewing key"}
	}
	// The first instance is made here, so that a bad key fails before the source is read.
	first, metaAddresses, err := scanner.instantiate(offline{}, o.Keys)
	if err != nil {
		return coreError(err)
	}
	st.metaAddresses = strings.Split(metaAddresses, "\n")
	// A batch is short enough to share a window between the workers, and to cancel soon.
	const maxTests = 2048
	o.Window = cmp.Or(o.Window, defaultWindow)
	st.batchSize = max(min(o.Window/scanner.workers, maxTests/len(st.metaAddresses)), 1)

	work := func(matcher engine.Instance) error { return st.match(matcher, tags) }
	st.task.runWorker(first, work)
	for range scanner.workers - 1 {
		st.task.startWorker(o.Keys, work)
	}
	return scan(st)
}

func (st *stream) match(matcher engine.Instance, tags uint32) error {
	var list []byte
	for {
		select {
		case b := <-st.work:
			start := time.Now()
			list = b.encode(list[:0])
			reply, err := matcher.Call("match_list", tags, list)
			if err != nil {
				return err
			}
			b.decode(reply)
			st.timers.matching.since(start)
			close(b.done)
		case <-st.task.ctx.Done():
			return nil
		}
	}
}

func (st *stream) submit(announcements []Announcement) *batch {
	b := &batch{announcements: announcements, done: make(chan struct{})}
	select {
	case st.work <- b:
	case <-st.task.ctx.Done():
	}
	return b
}

func (st *stream) pipelined(source iter.Seq2[Announcement, error]) error {
	ahead := startQueue(source, st.options.Window)
	stop := sync.OnceFunc(ahead.stop)
	defer stop()
	// Cancelling stops the source even while the caller is busy with a match.
	defer context.AfterFunc(st.task.ctx, stop)()
	defer st.task.cancel(nil)

	batches := func(yield func(*batch, error) bool) {
		for {
			announcements, err := st.arrived(ahead)
			if len(announcements) == 0 && err == nil || !yield(st.submit(announcements), err) {
				return
			}
		}
	}
	for b, err := range Pipeline(batches, st.task.scanner.workers) {
		if err == nil {
			err = st.deliver(b)
		}
		if err != nil {
			st.task.cancel(nil)
			return err
		}
	}
	return nil
}

// arrived waits for one announcement, and takes with it those that have come since. It returns none at the end.
func (st *stream) arrived(ahead *queue[Announcement]) ([]Announcement, error) {
	start := time.Now()
	select {
	case first, ok := <-ahead.items:
		if !ok {
			return nil, cmp.Or(ahead.outcome(), st.task.err())
		}
		if len(st.work) == 0 {
			st.timers.waiting.since(start)
		}
		announcements := make([]Announcement, min(1+len(ahead.items), st.batchSize))
		announcements[0] = first
		for i := 1; i < len(announcements); i++ {
			announcements[i] = <-ahead.items
		}
		return announcements, nil
	case <-st.task.ctx.Done():
		return nil, st.task.err()
	}
}

func (st *stream) sequential(source iter.Seq2[Announcement, error]) error {
	var window []Announcement
	scanWindow := func() error {
		var batches []*batch
		for part := range slices.Chunk(window, st.batchSize) {
			batches = append(batches, st.submit(part))
		}
		for _, b := range batches {
			if err := st.deliver(b); err != nil {
				return err
			}
		}
		window = window[:0]
		return st.task.err()
	}
	for announcement, err := range source {
		if err != nil {
			return cmp.Or(scanWindow(), err)
		}
		if window = append(window, announcement); len(window) == st.options.Window || st.task.ctx.Err() != nil {
			if err := scanWindow(); err != nil {
				return err
			}
		}
	}
	return scanWindow()
}

// deliver waits for a batch, and yields its matches.
func (st *stream) deliver(b *batch) error {
	select {
	case <-b.done:
	case <-st.task.ctx.Done():
		return st.task.err()
	}
	start := time.Now()
	for _, found := range b.hits {
		if err := st.task.err(); err != nil {
			return err
		}
		match := Match{b.announcements[found.index], st.metaAddresses[found.recipient]}
		if st.reported.repeats(&match) {
			continue
		}
		if st.progress.Matches++; !st.yield(match, nil) {
			return errLeft
		}
	}
	st.timers.handling.since(start)
	st.progress.Announcements += int64(len(b.announcements))
	st.progress.Malformed += b.malformed
	st.progress.UnknownScheme += b.unknownScheme
	if st.options.OnProgress != nil {
		st.options.OnProgress(st.timers.complete(st.progress))
	}
	return nil
}
