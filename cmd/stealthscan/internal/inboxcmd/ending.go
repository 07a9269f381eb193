package inboxcmd

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/internal/mask/typed"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxcmd/delivery"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
)

// ending decides when a sync that does not follow the chain is over.
// Such a sync first catches up with the chain, and then waits for the payments that are owed to be delivered.
type ending struct {
	// timeout is how long the sync may be offline while it catches up, and how long the program may keep failing after that.
	timeout time.Duration

	phase phase
	// offlineSince is when the inbox was last seen in another state than offline, or else when it was first seen.
	offlineSince time.Time
	// syncErr is what Inbox.Synced returned. It is nil while the sync is catching up.
	syncErr error
	// fewestOwed is the least that has been owed since the sync caught up, and fewestOwedAt when that was first so.
	// New payments keep coming, so only a fall below it shows that the old ones are being delivered.
	fewestOwed   int
	fewestOwedAt time.Time
}

type phase int

const (
	catchingUp phase = iota
	delivering
)

// caughtUp ends the first phase, with what Inbox.Synced returned.
func (e *ending) caughtUp(syncErr error) {
	e.phase = delivering
	e.syncErr = syncErr
}

// judge reports whether the sync is over, and if so, with what error. It must be given each state of the inbox in turn.
func (e *ending) judge(snapshot *host.Snapshot, deliveries delivery.Record, now time.Time) (over bool, err error) {
	if e.phase == catchingUp {
		return e.judgeCatchingUp(snapshot, now)
	}
	return e.judgeDelivering(snapshot, deliveries, now)
}

func (e *ending) judgeCatchingUp(snapshot *host.Snapshot, now time.Time) (over bool, err error) {
	if snapshot.State != host.InboxOffline || e.offlineSince.IsZero() {
		e.offlineSince = now
	}
	if now.Sub(e.offlineSince) < e.timeout {
		return false, nil
	}
	cause := ""
	for _, warning := range snapshot.Warnings {
		if warning.Code == "no_progress" {
			cause = ": " + typed.HideKeys(strings.TrimPrefix(warning.Message, "still trying: "))
		}
	}
	return true, fmt.Errorf("gave up after %v offline%s. Run it again to go on, or use --follow or a longer --timeout", e.timeout, cause)
}

func (e *ending) judgeDelivering(snapshot *host.Snapshot, deliveries delivery.Record, now time.Time) (over bool, err error) {
	// A gap or a mistyped start is no such failure, because the payments that were found must still be delivered.
	syncFailed := e.syncErr != nil && !errors.Is(e.syncErr, host.ErrMissingLedgers) && snapshot.State != host.InboxIncomplete
	if syncFailed || snapshot.Owed == 0 {
		return true, e.syncErr
	}
	if e.fewestOwedAt.IsZero() || snapshot.Owed < e.fewestOwed {
		e.fewestOwed = snapshot.Owed
		e.fewestOwedAt = now
	}
	if deliveries.FailedAt.Sub(e.fewestOwedAt) < e.timeout {
		return false, nil
	}
	err = fmt.Errorf("the --exec program keeps failing: %w. The next sync tries the %s again",
		deliveries.Failure, report.Count(snapshot.Owed, "owed payment"))
	if e.syncErr != nil {
		err = fmt.Errorf("%w. Also, %w", err, e.syncErr)
	}
	return true, err
}
