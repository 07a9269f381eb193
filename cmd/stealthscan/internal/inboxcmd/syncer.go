package inboxcmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxcmd/delivery"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
)

// pollInterval is how often a sync checks what the inbox does not report: the clock, the program and the key files.
const pollInterval = 500 * time.Millisecond

// syncer runs one sync: it gives the inbox its keys, shows what changes, and decides when to stop.
type syncer struct {
	con   *console.Console
	flags *syncFlags
	keys  *keyring.Ring
	// program is nil without --exec.
	program *delivery.Program
	metrics *report.InboxMetrics

	// These are nil until run has opened the inbox.
	bookmark *bookmark
	inbox    *host.Inbox
	view     *report.Sync
}

func (s *syncer) run(ctx context.Context, scanner *host.Scanner, options host.InboxOptions) error {
	s.bookmark = &bookmark{Store: options.Store}
	before, err := scanner.ReadInbox(ctx, s.bookmark)
	if err != nil {
		return err
	}
	s.inbox, err = scanner.OpenInbox(ctx, options)
	if err != nil {
		return err
	}
	s.view = report.NewSync(s.con, before, report.SyncOptions{
		JSON:        s.flags.json,
		Following:   s.flags.follow,
		AwaitsFunds: s.flags.wantsBalances(),
	})
	syncErr := s.sync(ctx, before)
	err = s.close(ctx, syncErr)
	s.summarize(exit.Code(ctx, err))
	return err
}

// sync gives the inbox its keys, and returns when the sync is over. before is what the inbox held at the start.
func (s *syncer) sync(ctx context.Context, before *host.Snapshot) error {
	if err := s.keys.AddTo(ctx, s.inbox, s.flags.start, before, s.bookmark.ledger); err != nil {
		return err
	}
	if s.flags.rescan {
		if err := s.keys.Rescan(ctx, s.inbox, s.flags.start); err != nil {
			return err
		}
	}
	// A payment stays owed though its key has been taken out of the file.
	if s.program != nil {
		if err := s.inbox.DeliverOwed(ctx); err != nil {
			return err
		}
	}
	s.view.NoteKeyless(s.inbox.Snapshot())
	return s.watch(ctx)
}

// watch shows each change of the inbox, until the sync is over.
func (s *syncer) watch(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	unsubscribe := s.inbox.Subscribe(func() {
		// The metrics are updated here, because a full pipe on stdout can hold up the loop below.
		s.metrics.Update(s.inbox.Snapshot())
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	defer unsubscribe()
	s.metrics.Update(s.inbox.Snapshot())

	// A sync that follows has no end to wait for, but it still refreshes the balances once it has caught up.
	var caughtUp <-chan error
	if !s.flags.follow || s.flags.wantsBalances() {
		caughtUp = s.startCatchingUp(ctx)
	}
	end := ending{timeout: s.flags.chain.Options.Timeout}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		snapshot := s.inbox.Snapshot()
		if err := s.view.Show(snapshot); err != nil {
			return explainUnprinted(err)
		}
		if snapshot.Err != nil {
			return snapshot.Err
		}
		if !s.flags.follow {
			over, err := end.judge(snapshot, s.deliveries(), time.Now())
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if over {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case syncErr := <-caughtUp:
			end.caughtUp(syncErr)
		case <-poll.C:
			if added := s.reloadKeyFiles(ctx); added > 0 && !s.flags.follow {
				end = ending{timeout: end.timeout}
				caughtUp = s.startCatchingUp(ctx)
			}
			if checked := s.keys.CheckedAt(); s.bookmark.isFarBehind(checked) {
				// The bookmark is stored again at the end, where a failure is reported.
				_ = s.bookmark.moveTo(ctx, checked)
			}
		}
	}
}

func (s *syncer) startCatchingUp(ctx context.Context) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- s.catchUp(ctx) }()
	return outcome
}

// catchUp returns what Inbox.Synced did, once the balances are up to date too.
func (s *syncer) catchUp(ctx context.Context) error {
	err := s.inbox.Synced(ctx)
	if s.flags.wantsBalances() {
		// A failure shows as a warning in the snapshot, and stops no sync.
		_ = s.inbox.RefreshBalances(ctx)
	}
	return err
}

// reloadKeyFiles gives the inbox the keys of each file that has been edited, and counts the new ones.
func (s *syncer) reloadKeyFiles(ctx context.Context) (allAdded int) {
	for _, file := range s.keys.Poll(ctx, s.inbox.Snapshot()) {
		recipientsBefore := len(s.inbox.Snapshot().Recipients)
		removed, err := file.Reload(ctx, s.con, s.inbox, s.flags.start)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			s.con.Say("warning: the old keys stay in use: %s", exit.Describe(err))
			continue
		}
		added := len(s.inbox.Snapshot().Recipients) - recipientsBefore
		report.KeysReloaded(s.con, exit.DescribePath(file.Path), added, removed)
		allAdded += added
	}
	return allAdded
}

// close closes the inbox of a sync that ended with err, and returns the error that the command is to report.
func (s *syncer) close(ctx context.Context, err error) error {
	closeErr := s.inbox.Close()
	if closeErr == nil {
		closeErr = s.markKeysChecked(context.WithoutCancel(ctx))
	}
	// Closing stores what is left. A payment among that would be new to no later run, so it is printed now.
	stdoutWorks := !errors.As(err, new(exit.OutputError))
	if stdoutWorks {
		if printErr := s.view.PrintRest(s.inbox.Snapshot().Payments); printErr != nil {
			err = explainUnprinted(printErr)
		}
	}
	// A failed write to the store matters more than Ctrl-C, and less than another fault that stopped the sync.
	syncFailed := err != nil && ctx.Err() == nil
	if closeErr != nil && !syncFailed {
		return closeErr
	}
	return err
}

// markKeysChecked looks at the key files once nothing more will be covered, and stores how far they have been checked.
func (s *syncer) markKeysChecked(ctx context.Context) error {
	s.keys.Poll(ctx, s.inbox.Snapshot())
	return s.bookmark.moveTo(ctx, s.keys.CheckedAt())
}

// summarize says how the sync ended. Bad input gets no summary, since its error says all there is to say.
func (s *syncer) summarize(exitCode int) {
	last := s.inbox.Snapshot()
	delivered := s.deliveries().Succeeded
	switch exitCode {
	case exit.OK:
		s.view.Summarize("Synced", last, delivered)
	case exit.Interrupted:
		s.view.Summarize("Interrupted", last, delivered)
	case exit.Failed:
		s.view.Summarize("Stopped", last, delivered)
	}
}

// deliveries returns how the runs of the --exec program have gone so far.
func (s *syncer) deliveries() delivery.Record {
	if s.program == nil {
		return delivery.Record{}
	}
	return s.program.Record()
}

// explainUnprinted tells the user where to find the payments that could not be printed.
func explainUnprinted(err error) error {
	return exit.OutputError{Err: fmt.Errorf("%w. The payments are in the inbox: list them with 'stealthscan payments'", err)}
}
