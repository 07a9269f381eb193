package host

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
)

// Scan finds the payments to o.Keys, in chain order. Nothing starts until the
// loop does. Leaving the loop or cancelling ctx stops every request and goroutine.
func (s *Scanner) Scan(ctx context.Context, o Options) iter.Seq2[Match, error] {
	return deliveries[Match](ctx, s, "scan", o)
}

// Fetch yields every announcement in the range, in chain order, whatever its
// scheme. It ignores o.Keys and o.Tags, and cannot read packs.
func (s *Scanner) Fetch(ctx context.Context, o Options) iter.Seq2[Announcement, error] {
	o.Keys, o.Tags = nil, ""
	return deliveries[Announcement](ctx, s, "fetch", o)
}

// errLeft is how a handler says that the caller has left the loop.
var errLeft = errors.New("the caller left the loop")

func deliveries[T Match | Announcement](ctx context.Context, s *Scanner, mode string, o Options) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		c, err := newConsumer(mode, &o)
		if err == nil {
			c.onItem = func(data []byte) error { return yieldItem(data, yield) }
			err = c.run(ctx, s)
		}
		if err != nil && !errors.Is(err, errLeft) {
			var none T
			yield(none, err)
		}
	}
}

func yieldItem[T Match | Announcement](data []byte, yield func(T, error) bool) error {
	var item T
	if err := json.Unmarshal(data, &item); err != nil {
		return coreError(err)
	}
	if !yield(item, nil) {
		return errLeft
	}
	return nil
}
