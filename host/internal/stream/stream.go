// Package stream scans announcements that the caller supplies, with no source and no request.
// It cuts them into batches, matches those on the workers, and delivers the matches in order.
package stream

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/keys"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/task"
)

const (
	defaultWindow = 1024
	maxWindow     = 1 << 20
	// maxTestsPerBatch bounds a batch's announcements times the keys, so that a cancelled scan ends soon.
	maxTestsPerBatch = 2048
)

// tagNumbers has the argument of match_list for each choice of tags.
var tagNumbers = map[string]uint32{"": 0, "auto": 0, "public": 1, "legacy": 2, "ignore": 3}

// Fields is what this package reads of an announcement. host.Announcement documents them.
type Fields struct {
	ID              string
	TxHash          string
	SchemeID        uint32
	StealthAddress  string
	EphemeralPubKey []byte
	Metadata        []byte
}

// Options are those of host.StreamOptions. A is the caller's type of announcement.
type Options[A any] struct {
	Keys   []keys.Key
	Tags   string
	Window int
	// Sequential reads a window, scans it, and only then reads on.
	Sequential bool
	// FieldsOf reads an announcement. The workers call it concurrently.
	FieldsOf func(*A) Fields

	// OnMatch takes each match, on the goroutine that called Scan. Its error ends the scan.
	OnMatch func(announcement *A, metaAddress string) error
	// OnProgress takes a report after each batch. It may be nil.
	OnProgress func(progress.Report)
}

// Scan finds the matches among some announcements.
// Its error is a *fault.Error, or that of the announcements, of OnMatch or of the context.
func Scan[A any](ctx context.Context, runner *task.Runner, announcements iter.Seq2[A, error], o Options[A]) error {
	t, err := runner.Start(ctx)
	if err != nil {
		return err
	}
	defer t.End()
	if err := o.check(); err != nil {
		return err
	}
	s := &stream[A]{
		task:    t,
		options: o,
		window:  cmp.Or(o.Window, defaultWindow),
		batches: make(chan *batch[A], t.Workers()),
		timers:  progress.StartTimers(),
	}
	if err := s.startWorkers(); err != nil {
		return fault.FromEngine(err)
	}
	if o.Sequential {
		return s.readSequentially(announcements)
	}
	return s.readAhead(announcements)
}

func (o *Options[A]) check() error {
	if _, known := tagNumbers[o.Tags]; !known {
		return fault.BadArgument("tags must be auto, public, legacy or ignore")
	}
	if o.Window < 0 || o.Window > maxWindow {
		return fault.BadArgument("the window must be from 1 to %d, or 0 for the default", maxWindow)
	}
	if len(o.Keys) == 0 {
		return &fault.Error{Code: fault.InvalidKey, Message: "no key was given. A scan needs a meta-address and its viewing key"}
	}
	return nil
}

// stream is one scan of the caller's announcements.
type stream[A any] struct {
	// These do not change once the workers have started.
	task    *task.Task
	options Options[A]
	window  int
	// metaAddresses has the recipients, by number.
	metaAddresses []string
	// batches has those that no worker has taken yet.
	batches chan *batch[A]
	timers  *progress.Timers

	// These are for the caller's goroutine alone.
	counts  progress.Report
	repeats repeats
}

// startWorkers makes the first instance itself, so that a bad key fails the scan before any announcement is read.
func (s *stream[A]) startWorkers() error {
	first, err := s.task.Instantiate(engine.Offline{})
	if err != nil {
		return err
	}
	s.metaAddresses, err = keys.Load(first, s.options.Keys)
	if err != nil {
		first.Close()
		return err
	}
	s.task.StartWorkerOn(first, s.work)
	for range s.task.Workers() - 1 {
		s.task.StartWorker(s.options.Keys, s.work)
	}
	return nil
}

// batchSize is small enough that the workers can share one window.
func (s *stream[A]) batchSize() int {
	shareOfWindow := s.window / s.task.Workers()
	mostAllowed := maxTestsPerBatch / len(s.metaAddresses)
	return max(min(shareOfWindow, mostAllowed), 1)
}

// work is the loop of one worker's goroutine.
func (s *stream[A]) work(matcher engine.Instance) error {
	tags := tagNumbers[s.options.Tags]
	var list []byte
	for {
		select {
		case b := <-s.batches:
			start := time.Now()
			list = list[:0]
			for i := range b.announcements {
				list = appendEntry(list, s.options.FieldsOf(&b.announcements[i]))
			}
			reply, err := matcher.Call("match_list", tags, list)
			if err != nil {
				return err
			}
			b.result = decodeResult(reply)
			s.timers.Matching.AddSince(start)
			close(b.matched)
		case <-s.task.Done():
			return nil
		}
	}
}

// submit gives some announcements to the workers. If the task is cancelled, the batch may never be matched.
func (s *stream[A]) submit(announcements []A) *batch[A] {
	b := &batch[A]{announcements: announcements, matched: make(chan struct{})}
	select {
	case s.batches <- b:
	case <-s.task.Done():
	}
	return b
}

// deliver waits until a batch is matched, and hands its matches to the caller.
func (s *stream[A]) deliver(b *batch[A]) error {
	select {
	case <-b.matched:
	case <-s.task.Done():
		return s.task.Err()
	}
	start := time.Now()
	for _, match := range b.result.matches {
		if err := s.task.Err(); err != nil {
			return err
		}
		announcement := &b.announcements[match.index]
		metaAddress := s.metaAddresses[match.recipient]
		isRepeat := s.repeats.record(s.options.FieldsOf(announcement), metaAddress)
		if isRepeat {
			continue
		}
		s.counts.Matches++
		if err := s.options.OnMatch(announcement, metaAddress); err != nil {
			return err
		}
	}
	s.timers.Handling.AddSince(start)

	s.counts.Announcements += int64(len(b.announcements))
	s.counts.Malformed += b.result.malformed
	s.counts.UnknownScheme += b.result.unknownScheme
	if s.options.OnProgress != nil {
		s.options.OnProgress(s.timers.AddTo(s.counts))
	}
	return nil
}
