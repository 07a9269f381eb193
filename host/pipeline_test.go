package host_test

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestPipelinePullsAheadByItsCapacityAndNoMore(t *testing.T) {
	for _, capacity := range []int{1, 2, 7} {
		synctest.Test(t, func(t *testing.T) {
			made, stopped := make(chan int, 99), false
			source := func(yield func(int, error) bool) {
				defer func() { stopped = true }()
				for i := 0; ; i++ {
					if made <- i; !yield(i, nil) {
						return
					}
				}
			}
			for item, err := range host.Pipeline(source, capacity) {
				synctest.Wait() // until the source can do no more
				if ahead := len(made) - item - 1; ahead != capacity || err != nil {
					t.Fatalf("at item %d it is %d ahead, want %d", item, ahead, capacity)
				}
				if item == 20 {
					break
				}
			}
			if !stopped {
				t.Fatal("the source outlived the loop")
			}
		})
	}
}

func TestPipelineEndsAsItsSourceDoes(t *testing.T) {
	failure := errors.New("failure")
	after := func(end func(yield func(int, error) bool)) iter.Seq2[int, error] {
		return host.Pipeline(func(yield func(int, error) bool) {
			if yield(1, nil) && yield(2, nil) {
				end(yield)
			}
		}, 8)
	}
	if got, err := collect(after(func(yield func(int, error) bool) { _ = yield(0, failure) && yield(3, nil) })); !slices.Equal(got, []int{1, 2}) || !errors.Is(err, failure) {
		t.Error(got, err)
	}
	if got, err := collect(after(func(func(int, error) bool) { runtime.Goexit() })); len(got) != 2 || err == nil {
		t.Error("an exit looked like the end:", got, err)
	}
	defer func() {
		if cause := recover(); cause != "boom" {
			t.Error(cause)
		}
	}()
	_, _ = collect(after(func(func(int, error) bool) { panic("boom") }))
}

func TestPipelineDoesNotHangOnABlockedSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unblock, more := make(chan struct{}), make(chan bool)
		for item, err := range host.Pipeline(func(yield func(int, error) bool) { yield(1, nil); <-unblock; more <- yield(2, nil) }, 4) {
			if item != 1 || err != nil {
				t.Error(item, err)
			}
			break
		}
		if close(unblock); <-more {
			t.Fatal("the source was asked for more")
		}
	})
}

func paymentTo(recipient devnet.Recipient, n int) host.Announcement {
	a := devnet.LatestSender.Pay(recipient, n)
	return host.Announcement{Ledger: uint32(n), SchemeID: a.Scheme, StealthAddress: a.StealthAddress(), EphemeralPubKey: a.EphemeralPubKey[:], Metadata: a.Metadata}
}

type streamScan func(context.Context, iter.Seq2[host.Announcement, error], host.StreamOptions) iter.Seq2[host.Match, error]

func TestStreamsYieldMatchesThenTheSourcesError(t *testing.T) {
	failure, decoy := errors.New("failure"), paymentTo(bob, 0)
	almost := paymentTo(alice, 1)
	almost.StealthAddress = almost.StealthAddress[:40] + decoy.StealthAddress[40:]
	source := func(yield func(host.Announcement, error) bool) {
		for i := range 300 {
			next := decoy
			if i%50 == 49 {
				next = paymentTo(alice, i)
			}
			if !yield(next, nil) {
				return
			}
		}
		_ = yield(almost, nil) && yield(host.Announcement{}, nil) && yield(host.Announcement{}, failure)
	}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for _, scan := range []streamScan{scanner.ScanAnnouncements, scanner.ScanAnnouncementsSequential} {
			for _, window := range []int{0, 1, 64} {
				var progress host.Progress
				matches, err := collect(scan(t.Context(), source, host.StreamOptions{Keys: keysOf(alice), Window: window, OnProgress: func(p host.Progress) { progress = p }}))
				var ledgers []uint32
				for _, match := range matches {
					ledgers = append(ledgers, match.Ledger)
				}
				if !slices.Equal(ledgers, []uint32{49, 99, 149, 199, 249, 299}) || !errors.Is(err, failure) || progress.Announcements != 302 || progress.Malformed != 1 {
					t.Fatal(window, ledgers, err, progress)
				}
			}
			_, err := collect(scan(t.Context(), source, host.StreamOptions{Keys: []host.Key{{MetaAddress: alice.MetaAddress, ViewingKey: bob.ViewingKey}}}))
			wantError(t, err, host.ErrInvalidKey)
		}
	})
}

// While the caller holds the first match, the pipelined scan reads on to a bound, and the sequential one does not.
func TestStreamsOverlapAndHoldBack(t *testing.T) {
	const window = 32
	mine, decoy := paymentTo(alice, 0), paymentTo(bob, 0)
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for _, c := range []struct {
			scan        streamScan
			least, most int
		}{{scanner.ScanAnnouncements, window + 1, 3 * window}, {scanner.ScanAnnouncementsSequential, window, window}} {
			synctest.Test(t, func(t *testing.T) {
				read := make(chan struct{}, 999)
				source := func(yield func(host.Announcement, error) bool) {
					for next := mine; ; next = decoy {
						if read <- struct{}{}; !yield(next, nil) {
							return
						}
					}
				}
				for _, err := range c.scan(t.Context(), source, host.StreamOptions{Keys: keysOf(alice), Window: window}) {
					if synctest.Wait(); err != nil || len(read) < c.least || len(read) > c.most {
						t.Errorf("it read %d, want %d to %d: %v", len(read), c.least, c.most, err)
					}
					break
				}
			})
		}
	})
}

func TestAStreamScansWithoutWaitingForAFullWindow(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		source := func(yield func(host.Announcement, error) bool) {
			yield(paymentTo(alice, 0), nil)
			<-ctx.Done()
		}
		var got []error
		for _, err := range scanner.ScanAnnouncements(ctx, source, host.StreamOptions{Keys: keysOf(alice)}) {
			got = append(got, err)
			cancel()
		}
		if !slices.Equal(got, []error{nil, context.Canceled}) {
			t.Fatal(got)
		}
	})
}
