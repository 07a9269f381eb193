package inboxcmd

import (
	"cmp"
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
// Such a sync first catches up with the chain, and then waits for all that is owed to be delivered.
type ending struct {
	// timeout is how long the sync may be offline while it catches up, and how long a handler may keep failing after that.
	timeout time.Duration

	phase phase
	// offlineSince is when the inbox was last seen in another state than offline, or else when it was first seen.
	offlineSince time.Time
	// outcome is zero while the sync is catching up.
	outcome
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

// outcome is how catching up ended: what the run of the sync's own index returned, and then Inbox.Synced.
type outcome struct{ indexErr, syncErr error }

// caughtUp ends the first phase.
func (e *ending) caughtUp(with outcome) {
	e.phase = delivering
	e.outcome = with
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
		return true, cmp.Or(e.syncErr, e.indexErr, cappedError(snapshot))
	}
	if e.fewestOwedAt.IsZero() || snapshot.Owed < e.fewestOwed {
		e.fewestOwed = snapshot.Owed
		e.fewestOwedAt = now
	}
	if deliveries.FailedAt.Sub(e.fewestOwedAt) < e.timeout {
		return false, nil
	}
	err = fmt.Errorf("%w. The next sync tries the %s again", deliveries.Failure, report.Owed(snapshot))
	if other := cmp.Or(e.syncErr, e.indexErr); other != nil {
		err = fmt.Errorf("%w. Also, %w", err, other)
	}
	return true, err
}

// cappedError is nil unless an index's cap hides some of the inbox's transfers. A stranger's dust can bring that about.
func cappedError(snapshot *host.Snapshot) error {
	capped := report.CountCapped(snapshot)
	if capped == 0 {
		return nil
	}
	return fmt.Errorf("the index's cap hides some transfers of %s, which may be money that was never handed over. "+
		"To see them all, sync once with --rescan, and an index of your own whose --from is before those were funded", report.Count(capped, "payment"))
}
