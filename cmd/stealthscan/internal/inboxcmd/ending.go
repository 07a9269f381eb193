package inboxcmd

import (
	"errors"
	"fmt"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxcmd/delivery"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
)

// ending decides when a sync that does not follow the chain is over.
type ending struct {
	limit time.Duration
	// caughtUp is set once Inbox.Synced has returned, with syncErr.
	caughtUp bool
	syncErr  error

	offlineSince time.Time
	offlineFor   time.Duration
}

func (e *ending) observe(snapshot *host.Snapshot, now time.Time) {
	if snapshot.State != host.InboxOffline || e.offlineSince.IsZero() {
		e.offlineSince = now
	}
	e.offlineFor = now.Sub(e.offlineSince)
}

func (e *ending) verdict(snapshot *host.Snapshot, program delivery.Record) (over bool, _ error) {
	switch {
	case !e.caughtUp && e.offlineFor >= e.limit:
		return true, fmt.Errorf("gave up after %v offline. Run it again to go on, or use --follow or a longer --timeout", e.limit)
	case !e.caughtUp:
		return false, nil
	// A gap does not excuse the payments that were found from being handed over.
	case snapshot.Owed == 0, e.syncErr != nil && !errors.Is(e.syncErr, host.ErrMissingLedgers):
		return true, e.syncErr
	case program.FailingFor >= e.limit:
		err := fmt.Errorf("the --exec program keeps failing: %w. The next sync tries the %s again",
			program.Failure, report.Count(int64(snapshot.Owed), "owed payment"))
		if e.syncErr != nil {
			err = fmt.Errorf("%w. Also, %w", err, e.syncErr)
		}
		return true, err
	}
	return false, nil
}
