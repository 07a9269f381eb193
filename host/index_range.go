package host

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/lake"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
)

// resolveRange turns the options' range into ledgers. The folder's own close times
// come first, since RPC may have dropped the date that an earlier run started from.
func (x *indexer) resolveRange(ctx context.Context) (wanted packdir.Range, err error) {
	o, folder := x.options, x.folder
	wanted = packdir.Range{From: o.FromLedger, To: cmp.Or(o.ToLedger, packdir.MaxLedger)}
	if !o.FromTime.IsZero() {
		below, above := folder.Around(unixOrZero(o.FromTime) - 1)
		if between := (packdir.Range{From: below.Ledger + 1, To: above.Ledger}); below.Ledger != 0 && above.Ledger != 0 && folder.Lacks(between) == nil {
			wanted.From = between.From
		} else if above.Time == o.FromTime.Unix() && folder.Has(above.Ledger) {
			wanted.From = above.Ledger
		}
	} else if wanted.From == 0 && folder.End() != 0 {
		wanted.From = folder.End() + 1
	}
	if wanted.From == 0 {
		start := o
		start.ToTime, start.Follow = time.Time{}, o.Follow && o.ToTime.IsZero()
		found, err := x.askRange(ctx, start)
		if below, _ := folder.Around(unixOrZero(o.FromTime) - 1); errors.Is(err, ErrNotRetained) && below.Ledger != 0 {
			// The folder cannot place the date exactly, but may still have all that RPC lacks.
			found.From, err = below.Ledger+1, nil
		}
		if err != nil {
			return wanted, err
		}
		if wanted.From = found.From; !o.FromTime.IsZero() {
			x.readCloseTime(ctx, wanted.From-1)
		}
	}
	gaps := folder.Lacks(wanted)
	if o.ToTime.IsZero() || len(gaps) == 0 {
		return wanted, nil
	}
	if _, above := folder.Around(unixOrZero(o.ToTime)); above.Ledger > 1 && (folder.Has(above.Ledger-1) || above.Ledger <= gaps[0].From) {
		wanted.To = above.Ledger - 1
		return wanted, nil
	}
	o.FromLedger, o.FromTime = gaps[0].From, time.Time{}
	found, err := x.askRange(ctx, o)
	if wanted.To = found.To; err == nil {
		x.readCloseTime(ctx, wanted.To+1)
	}
	return wanted, err
}

// askRange runs the core only until it has settled its range.
func (x *indexer) askRange(ctx context.Context, o Options) (found packdir.Range, err error) {
	o.Sequential = true // so that only one request is wasted
	err = x.run(ctx, o, func([]byte) error { return nil }, func(p *indexProgress) error {
		found = packdir.Range{From: p.FromLedger, To: p.ToLedger}
		return errLeft
	})
	if errors.Is(err, errLeft) {
		err = nil
	}
	return found, err
}

// readCloseTime notes when a ledger just outside the range closed, if a lake has it.
// That is what lets a scan of the packs use the same date as their index did.
func (x *indexer) readCloseTime(ctx context.Context, ledger uint32) {
	if o := x.options; ledger != 0 && (o.Lake != "" || o.LakeReader != nil) {
		o.RPC, o.Network, o.Contracts, o.Follow, o.OnWarning = nil, "", x.folder.Contracts, false, nil
		o.FromLedger, o.ToLedger, o.FromTime, o.ToTime = ledger, ledger, time.Time{}, time.Time{}
		if o.Headers = nil; x.options.Headers[o.Lake] != nil {
			o.Headers = map[string]http.Header{o.Lake: x.options.Headers[o.Lake]}
		}
		_ = x.run(ctx, o, func([]byte) error { return nil }, func(*indexProgress) error { return nil })
	}
}

// observe runs on the goroutines that read a lake.
func (x *indexer) observe(object *lake.Object) {
	x.timers.observe(object)
	for ledger, unix := range object.ClosedAt {
		x.times.add(packdir.Mark{Ledger: ledger, Time: unix})
	}
}

// closeTimes holds the close times that the folder has yet to take.
type closeTimes struct {
	mu    sync.Mutex
	marks []packdir.Mark
	// fromCore is the core's last list, which it repeats in every progress delivery.
	fromCore []packdir.Mark
}

func (c *closeTimes) add(mark packdir.Mark) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.marks = append(c.marks, mark)
}

func (c *closeTimes) addFromCore(marks []packdir.Mark) {
	for _, mark := range marks {
		if !slices.Contains(c.fromCore, mark) {
			c.add(mark)
		}
	}
	c.fromCore = marks
}

// take returns them all. It keeps those past a ledger too, since the folder keeps few beyond what it covers.
func (c *closeTimes) take(through uint32) []packdir.Mark {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.Clone(c.marks)
	c.marks = slices.DeleteFunc(c.marks, func(mark packdir.Mark) bool { return mark.Ledger <= through })
	return all
}
