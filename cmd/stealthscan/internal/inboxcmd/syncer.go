package inboxcmd

import (
	"cmp"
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

// lookInterval is how often a sync looks at what an inbox does not announce: the clock, the program and the key files.
const lookInterval = 500 * time.Millisecond

// syncer runs one sync: it gives the inbox its keys, shows what changes, and decides when to stop.
type syncer struct {
	con     *console.Console
	flags   *syncFlags
	keys    *keyring.Ring
	program *delivery.Program
	metrics *report.InboxMetrics

	inbox *host.Inbox
	view  *report.Sync
}

func (s *syncer) run(ctx context.Context, scanner *host.Scanner, options host.InboxOptions) error {
	before, err := scanner.ReadInbox(ctx, options.Store)
	if err != nil {
		return err
	}
	if s.inbox, err = scanner.OpenInbox(ctx, options); err != nil {
		return err
	}
	s.view = report.NewSync(s.con, before, s.flags.json, s.flags.follow)
	s.view.AwaitsFunds = options.Balances != nil
	if err = s.keys.AddTo(ctx, s.inbox, s.flags.start); err == nil {
		s.view.NoteKeyless(s.inbox.Snapshot())
		err = s.watch(ctx)
	}

	// Closing stores what is left. A payment among that would be new to no later run, so it is printed now.
	closeErr := s.inbox.Close()
	last := s.inbox.Snapshot()
	if !errors.As(err, new(exit.OutputError)) {
		err = cmp.Or(explainUnprinted(s.view.PrintRest(last.Payments)), err)
	}
	// A failed write matters more than Ctrl-C, and less than what stopped the sync.
	if closeErr != nil && (err == nil || ctx.Err() != nil) {
		err = closeErr
	}
	switch exit.Code(ctx, err) {
	case exit.OK:
		s.view.Summarize("Synced", last, s.record().Succeeded)
	case exit.Interrupted:
		s.view.Summarize("Interrupted", last, s.record().Succeeded)
	case exit.Failed:
		s.view.Summarize("Stopped", last, s.record().Succeeded)
	}
	return err
}

// watch returns when the sync is over.
func (s *syncer) watch(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	defer s.inbox.Subscribe(func() {
		// Not in the loop below, which a full pipe can hold up.
		s.metrics.Update(s.inbox.Snapshot())
		select {
		case changed <- struct{}{}:
		default:
		}
	})()
	s.metrics.Update(s.inbox.Snapshot())
	end := ending{limit: s.flags.Options.Timeout}
	synced := make(chan error, 1)
	if !s.flags.follow || s.view.AwaitsFunds {
		go func() { synced <- s.catchUp(ctx) }()
	}
	look := time.NewTicker(lookInterval)
	defer look.Stop()
	for {
		snapshot := s.inbox.Snapshot()
		if err := cmp.Or(explainUnprinted(s.view.Show(snapshot)), snapshot.Err); err != nil {
			return err
		}
		if !s.flags.follow {
			end.observe(snapshot, time.Now())
			if over, err := end.verdict(snapshot, s.record()); over {
				return cmp.Or(ctx.Err(), err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case end.syncErr = <-synced:
			end.caughtUp = true
		case <-look.C:
			if s.flags.follow {
				s.takeUpKeyFiles(ctx)
			}
		}
	}
}

// catchUp returns what Inbox.Synced did, once the balances are up to date too.
func (s *syncer) catchUp(ctx context.Context) error {
	err := s.inbox.Synced(ctx)
	if s.view.AwaitsFunds {
		_ = s.inbox.RefreshBalances(ctx) // a failure is a warning in the snapshot, and stops no sync
	}
	return err
}

func explainUnprinted(err error) error {
	if err == nil {
		return nil
	}
	return exit.OutputError{Err: fmt.Errorf("%w. The payments are in the inbox: list them with 'stealthscan payments'", err)}
}

func (s *syncer) record() delivery.Record {
	if s.program == nil {
		return delivery.Record{}
	}
	return s.program.Record()
}

func (s *syncer) takeUpKeyFiles(ctx context.Context) {
	for _, file := range s.keys.Files {
		file.Look(ctx)
		if !file.Changed() {
			continue
		}
		before := len(s.inbox.Snapshot().Recipients)
		left, err := s.keys.Reload(ctx, s.con, file, func(keys keyring.KeyList) error { return keys.AddTo(ctx, s.inbox, s.flags.start) })
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			s.con.Say("warning: the old keys stay in use: %s", exit.Describe(err))
			continue
		}
		report.KeysReloaded(s.con, exit.DescribePath(file.Path), len(s.inbox.Snapshot().Recipients)-before, left)
	}
}
