package host

import (
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/scan"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// Scan finds the payments to o.Keys, in chain order. Nothing starts until the
// loop does. Leaving the loop or cancelling ctx stops every request and goroutine.
func (s *Scanner) Scan(ctx context.Context, o Options) iter.Seq2[Match, error] {
	return scanItems[Match](ctx, s, driver.ModeScan, o)
}

// Fetch yields every announcement in the range, in chain order, whatever its
// scheme. It ignores o.Keys and o.Tags, and cannot read packs.
func (s *Scanner) Fetch(ctx context.Context, o Options) iter.Seq2[Announcement, error] {
	o.Keys = nil
	o.Tags = ""
	return scanItems[Announcement](ctx, s, driver.ModeFetch, o)
}

// scanItems runs a scan in a mode that delivers items of type T, as JSON.
func scanItems[T Match | Announcement](ctx context.Context, s *Scanner, mode driver.Mode, o Options) iter.Seq2[T, error] {
	return iterate(func(emit func(T) error) error {
		words := wordsFor(ctx, remedy.Scanning)
		run, err := scan.New(o.settings(mode), o.sources())
		if err != nil {
			return publicError(err, words)
		}
		run.Keys = internalKeys(o.Keys)
		err = run.Run(ctx, s.runner, scan.Handler{
			Item: func(data []byte) error {
				var item T
				if err := json.Unmarshal(data, &item); err != nil {
					return fault.FromEngine(err)
				}
				return emit(item)
			},
			Checkpoint: o.OnCheckpoint,
			Progress:   progressHandler(o.OnProgress),
			Warning:    warningHandler(o.OnWarning, words),
		})
		return publicError(err, words)
	})
}

// errLeft is how a handler stops a run that nobody wants any more of.
var errLeft = errors.New("the caller left the loop")

// iterate returns an iterator over the items that run emits, and then run's error if it has one.
// Once the caller has left the loop, emit returns an error, which run must return.
func iterate[T any](run func(emit func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := run(func(item T) error {
			if !yield(item, nil) {
				return errLeft
			}
			return nil
		})
		if err != nil && !errors.Is(err, errLeft) {
			var none T
			yield(none, err)
		}
	}
}

// progressHandler passes reports to the caller's OnProgress, if there is one.
func progressHandler(onProgress func(Progress)) func(progress.Report) {
	return func(report progress.Report) {
		if onProgress != nil {
			onProgress(Progress(report))
		}
	}
}

// warningHandler words warnings for the caller's OnWarning, if there is one.
func warningHandler(onWarning func(message string), words remedy.Words) func(*fault.Error) {
	return func(warning *fault.Error) {
		if onWarning != nil {
			onWarning(words.Append(warning.Message, warning.Remedy))
		}
	}
}
