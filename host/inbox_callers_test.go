package host_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// till is a handler that records what it accepts.
type till struct {
	refuses func(host.InboxPayment) error

	mu        sync.Mutex
	addresses []string
}

func (h *till) take(_ context.Context, p host.InboxPayment) error {
	if h.refuses != nil {
		if err := h.refuses(p); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.addresses = append(h.addresses, p.MetaAddress+p.StealthAddress)
	return nil
}

func (h *till) wantOnceEach(t testing.TB, payments []devnet.Payment) {
	t.Helper()
	var want []string
	for _, p := range payments {
		want = append(want, p.MetaAddress+p.StealthAddress)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(h.addresses)); !slices.Equal(got, want) {
		t.Fatalf("%d payments were handed over, want these %d: %v", len(got), len(want), want)
	}
}

func owes(count int) func(*host.Snapshot) bool {
	return func(s *host.Snapshot) bool { return s.Owed == count }
}

func TestAPaymentIsOwedUntilItIsAcceptedAcrossRestarts(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		handler := &till{refuses: func(p host.InboxPayment) error {
			if p.StealthAddress == g.Payments[3].StealthAddress {
				return errors.New("") // no words must not read as no error
			}
			return nil
		}}
		o := inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain})
		o.OnPayment = handler.take
		for _, owed := range []int{1, 0, 0} {
			inbox := openInbox(t, scanner, o, alice, bob)
			synced(t, inbox)
			snapshotWhen(t, inbox, func(s *host.Snapshot) bool { return s.Owed == owed && warns("handover_failed")(s) == (owed > 0) })
			noError(t, inbox.Close())
			handler.refuses = nil
		}
		handler.wantOnceEach(t, g.Payments)
	})
}

func TestCloseStoresAHandoverThatEndsMeanwhile(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, handler, entered := inboxChain(), &till{}, make(chan struct{})
		o := inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain})
		o.OnPayment = func(ctx context.Context, p host.InboxPayment) error {
			close(entered)
			<-ctx.Done()
			return handler.take(ctx, p)
		}
		inbox := openInbox(t, scanner, o, alice, bob)
		<-entered
		noError(t, inbox.Close())

		o.OnPayment = handler.take
		inbox = openInbox(t, scanner, o, alice, bob)
		synced(t, inbox)
		snapshotWhen(t, inbox, owes(0))
		handler.wantOnceEach(t, g.Payments)
	})
}

type unreadableStore struct {
	host.Store
	read func(context.Context) error
}

func (s unreadableStore) Read(ctx context.Context) (map[string]string, error) {
	return nil, s.read(ctx)
}

func TestAFailingStoreKeepsItsErrorAndLosesNothing(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, errFull := inboxChain(), errors.New("the quota is full")
		store, before := syncedStore(t, scanner, g.Chain, alice, bob), slices.Clone(g.Payments)
		var full atomic.Bool
		store.beforeWrite = func() error {
			if full.Load() {
				return errFull
			}
			return nil
		}
		o := inboxOptions(t, store, &devnet.Server{Chain: g.Chain})
		inbox := openInbox(t, scanner, o, alice, bob)
		full.Store(true)
		g.CloseLedger(10, 2)
		unreadable := unreadableStore{read: func(context.Context) error { return errFull }}
		_, openErr := scanner.OpenInbox(t.Context(), inboxOptions(t, unreadable, &devnet.Server{Chain: g.Chain}))
		_, readErr := scanner.ReadInbox(t.Context(), unreadable)
		for i, err := range []error{openErr, readErr, inbox.Synced(t.Context()), inbox.Snapshot().Err, inbox.Remove(t.Context(), bob.MetaAddress), inbox.Close()} {
			if !errors.Is(err, errFull) {
				t.Fatalf("error %d is %#v", i, err)
			}
			wantError(t, err, host.ErrStoreFailed, "quota")
		}
		wantInbox(t, inbox.Snapshot(), host.InboxFailed, before)

		full.Store(false)
		wantInbox(t, synced(t, openInbox(t, scanner, o, alice, bob)), host.InboxSynced, g.Payments)
	})
}

func TestAContextBoundsTheOpeningAlone(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		o := inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		inbox, err := scanner.OpenInbox(ctx, o)
		noError(t, err)
		o.Store = unreadableStore{read: func(ctx context.Context) error { cancel(); <-ctx.Done(); return ctx.Err() }}
		if _, err := scanner.OpenInbox(ctx, o); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		noError(t, inbox.Add(t.Context(), keysOf(alice, bob), host.AddOptions{}))
		wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
		noError(t, inbox.Close())
	})
}

func TestSlowCallersDoNotHoldUpFetching(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, store := inboxChain(), &mapStore{}
		var slow atomic.Bool
		stuck, release := make(chan struct{}), make(chan struct{})
		store.beforeWrite = func() error {
			if slow.CompareAndSwap(true, false) {
				close(stuck)
				<-release
			}
			return nil
		}
		server := &spy{next: &devnet.Server{Chain: g.Chain}}
		o := inboxOptions(t, store, server)
		o.OnPayment = func(ctx context.Context, _ host.InboxPayment) error { <-ctx.Done(); return ctx.Err() }
		inbox := openInbox(t, scanner, o)
		inbox.Subscribe(func() { <-t.Context().Done() })
		noError(t, inbox.Add(t.Context(), keysOf(alice, bob), host.AddOptions{}))
		wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)

		slow.Store(true)
		g.CloseLedger(10, 2)
		<-stuck
		asked := len(server.requests())
		g.CloseLedger(10, 2)
		eventually(t, func() bool { return len(server.requests()) > asked })
		close(release)
		wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
	})
}

func TestEveryMethodMayBeCalledFromACallback(t *testing.T) {
	for _, from := range []string{"listener", "handler"} {
		t.Run(from, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
				g, outcome := inboxChain(), make(chan error)
				var inbox *host.Inbox
				callback := sync.OnceFunc(func() {
					ctx := t.Context()
					inbox.Subscribe(func() {})()
					outcome <- errors.Join(inbox.Add(ctx, keysOf(bob), host.AddOptions{}), inbox.Remove(ctx, alice.MetaAddress), inbox.Synced(ctx), inbox.Close(), scanner.Close())
				})
				o := inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain})
				if from == "handler" {
					o.OnPayment = func(context.Context, host.InboxPayment) error { callback(); return nil }
				}
				inbox = openInbox(t, scanner, o)
				if from == "listener" {
					inbox.Subscribe(func() {
						if len(inbox.Snapshot().Payments) > 0 {
							callback()
						}
					})
				}
				// The callback may close the inbox before this returns.
				if err := inbox.Add(t.Context(), keysOf(alice), host.AddOptions{}); !errors.Is(err, host.ErrClosed) {
					noError(t, err)
				}
				noError(t, <-outcome)
				wantInbox(t, inbox.Snapshot(), host.InboxSynced, paidTo(bob, g.Payments))
			})
		})
	}
}

func TestKeysComeAndGoInEveryInstanceFromManyGoroutines(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, keysHeld := inboxChain(), scanner.CountKeys()
		const instances = 3
		inbox := openInbox(t, scanner, inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain}))
		var callers sync.WaitGroup
		for _, recipient := range []devnet.Recipient{alice, alice, bob, bob} {
			callers.Go(func() {
				for range 10 {
					if err := errors.Join(inbox.Remove(t.Context(), recipient.MetaAddress), inbox.Add(t.Context(), keysOf(recipient), host.AddOptions{})); err != nil {
						t.Error(err)
					}
					inbox.Snapshot()
				}
			})
		}
		callers.Wait()
		wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
		eventually(t, func() bool { return keysHeld() == 2*instances })

		noError(t, inbox.Remove(t.Context(), bob.MetaAddress))
		wantError(t, inbox.Add(t.Context(), keysOf(devnet.DemoRecipient(2)), host.AddOptions{Checkpoint: "bad"}), host.ErrInvalidCheckpoint)
		eventually(t, func() bool { return keysHeld() == instances })
		noError(t, inbox.Close())
		if held := keysHeld(); held != 0 {
			t.Fatalf("%d keys outlast Close", held)
		}
	})
}

func TestClosingTheScannerClosesInboxesAndLeavesNoGoroutine(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, store := inboxChain(), &mapStore{}
		o := inboxOptions(t, store, &devnet.Server{Chain: g.Chain})
		o.OnPayment = func(ctx context.Context, _ host.InboxPayment) error { <-ctx.Done(); return ctx.Err() }
		unanswered := inboxOptions(t, &mapStore{}, answering(503))
		defer goleak.VerifyNone(t, goleak.IgnoreCurrent())

		inbox, offline := openInbox(t, scanner, o, alice, bob), openInbox(t, scanner, unanswered, alice)
		inbox.Subscribe(func() {})
		waited := make(chan error)
		go func() { waited <- offline.Synced(t.Context()) }()
		synced(t, inbox)
		noError(t, scanner.Close())
		_, openErr := scanner.OpenInbox(t.Context(), o)
		for _, err := range []error{<-waited, openErr, inbox.Add(t.Context(), keysOf(bob), host.AddOptions{}), inbox.Remove(t.Context(), bob.MetaAddress)} {
			wantError(t, err, host.ErrClosed)
		}
		noError(t, inbox.Close())
		wantMatches(t, inChainOrder(inbox.Snapshot()), g.Payments)
	})
}

func TestAnEngineFailureFailsTheInbox(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, broken := inboxChain(), scanner.MakeBreakable()
		inbox := openInbox(t, scanner, inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain}), alice, bob)
		synced(t, inbox)
		broken.Store(true)
		s := snapshotWhen(t, inbox, inState(host.InboxFailed))
		wantInbox(t, s, host.InboxFailed, g.Payments)
		for _, err := range []error{s.Err, inbox.Synced(t.Context()), inbox.Close()} {
			wantError(t, err, host.ErrEngine, "trapped")
		}
	})
}
