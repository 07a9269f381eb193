package host_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stellar/go-stellar-sdk/network"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/span"
)

func TestAnInboxFollowsTheChainAsRecipientsComeAndGo(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, store := inboxChain(), &mapStore{}
		inbox := openInbox(t, scanner, inboxOptions(t, store, &devnet.Server{Chain: g.Chain}), alice)
		first := synced(t, inbox)
		wantInbox(t, first, host.InboxSynced, paidTo(alice, g.Payments))
		wantRanges(t, first.Recipients[0].Covered, [2]uint32{packFirst, packLast})
		if first.Progress != 1 || first.Tip.Ledger != packLast || !first.Tip.Time.Equal(g.Chain.CloseTime(packLast)) || first != synced(t, inbox) {
			t.Fatalf("the snapshot is wrong, or changed for nothing: %+v", first)
		}
		before := slices.Clone(g.Payments)

		noError(t, inbox.Add(t.Context(), keysOf(bob), host.AddOptions{}))
		synced(t, inbox)
		g.CloseLedger(10, 2)
		wantMatches(t, inChainOrder(snapshotWhen(t, inbox, func(s *host.Snapshot) bool { return len(s.Payments) == len(g.Payments) })), g.Payments)

		noError(t, inbox.Remove(t.Context(), alice.MetaAddress))
		wantMatches(t, inChainOrder(inbox.Snapshot()), paidTo(bob, g.Payments))
		stored, err := scanner.ReadInbox(t.Context(), store)
		noError(t, err)
		wantInbox(t, stored, "", paidTo(bob, g.Payments))

		noError(t, inbox.Add(t.Context(), keysOf(alice), host.AddOptions{}))
		wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
		wantMatches(t, inChainOrder(first), paidTo(alice, before))
	})
}

func TestAReopenedInboxShowsPaymentsOnceItHasTheirKey(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		store := syncedStore(t, scanner, g.Chain, alice, bob)
		g.CloseLedger(10, 2)
		server := &spy{next: &devnet.Server{Chain: g.Chain}}
		inbox := openInbox(t, scanner, inboxOptions(t, store, server))
		if s := inbox.Snapshot(); len(s.Payments)+len(s.Recipients) > 0 {
			t.Fatalf("with no key, it shows %+v", s)
		}
		noError(t, inbox.Add(t.Context(), keysOf(bob), host.AddOptions{}))
		if got := len(inbox.Snapshot().Payments); got < 6 {
			t.Fatalf("Add returned with %d of the stored payments", got)
		}
		wantInbox(t, synced(t, inbox), host.InboxSynced, paidTo(bob, g.Payments))
		wantAskedWithin(t, server, span.Span{From: packLast, To: packLast + 2})
	})
}

func TestEachRecipientHasItsOwnStart(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for name, c := range map[string]struct {
			options      host.AddOptions
			lowest, from uint32
		}{
			"ledger":   {host.AddOptions{SinceLedger: 2500}, 2500, 2500},
			"time":     {host.AddOptions{SinceTime: inboxChain().Chain.CloseTime(2500)}, 2400, 2500},
			"now":      {host.AddOptions{SinceNow: true}, packLast - 100, packLast + 1},
			"earliest": {host.AddOptions{SinceEarliest: true}, packFirst, packFirst},
		} {
			t.Run(name, func(t *testing.T) {
				g := inboxChain()
				inbox := openInbox(t, scanner, inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain}), alice)
				noError(t, inbox.Add(t.Context(), keysOf(bob), c.options))
				g.CloseLedger(10, 2) // no start may miss what is paid after Add
				s := synced(t, inbox)
				start := s.Recipients[1].Covered[0][0]
				if start < c.lowest || start > c.from {
					t.Fatalf("it starts at %d", start)
				}
				wantInbox(t, s, host.InboxSynced, slices.DeleteFunc(slices.Clone(g.Payments), func(p devnet.Payment) bool {
					return p.MetaAddress == bob.MetaAddress && p.Ledger < start
				}))
				noError(t, inbox.Add(t.Context(), keysOf(bob), host.AddOptions{SinceEarliest: true}))
				wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
			})
		}
	})
}

func TestNamesComeBackOnPayments(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		inbox := openInbox(t, scanner, inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain}), bob)
		pasted := host.Key{MetaAddress: " " + alice.MetaAddress + "\n", ViewingKey: alice.ViewingKey}
		for _, name := range []string{"shop", "the \"new\"\nshop"} {
			noError(t, inbox.Add(t.Context(), []host.Key{pasted}, host.AddOptions{Names: map[string]string{pasted.MetaAddress: name}}))
			s, names := synced(t, inbox), map[string]string{alice.MetaAddress: name}
			wantInbox(t, s, host.InboxSynced, g.Payments)
			if s.Recipients[1].Name != name || slices.ContainsFunc(s.Payments, func(p host.InboxPayment) bool { return p.Name != names[p.MetaAddress] }) {
				t.Fatalf("%q is missing or misplaced in %+v", name, s)
			}
		}
	})
}

func TestAGapIsRecordedAndFilledFromPacks(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		store := syncedStore(t, scanner, g.Chain, alice, bob)
		kept := slices.Clone(g.Payments)
		g.CloseLedger(10, 2)
		g.Chain.Advance(99)
		packs := packsOf(t, g.Chain, packLast+1, packLast+100)
		kept = append(kept, g.CloseLedger(10, 2)...)
		g.Chain.DropBefore(packLast + 51)

		o := inboxOptions(t, store, &devnet.Server{Chain: g.Chain})
		inbox := openInbox(t, scanner, o, alice, bob)
		if failure := wantError(t, inbox.Synced(t.Context()), host.ErrMissingLedgers, "Packs"); failure.MissingFrom != packLast+1 {
			t.Fatalf("got %+v", failure)
		}
		wantInbox(t, inbox.Snapshot(), host.InboxIncomplete, kept)
		wantRanges(t, inbox.Snapshot().Recipients[0].Gaps, [2]uint32{packLast + 1, packLast + 50})
		noError(t, inbox.Close())
		stored, err := scanner.ReadInbox(t.Context(), store)
		noError(t, err)
		wantInbox(t, stored, host.InboxIncomplete, kept)

		o.Packs = []string{packs}
		s := synced(t, openInbox(t, scanner, o, alice, bob))
		wantRanges(t, s.Recipients[0].Gaps)
		if s.State != host.InboxSynced || len(s.Payments) != len(g.Payments) {
			t.Fatalf("it is %s with %d payments", s.State, len(s.Payments))
		}
		for _, p := range s.Payments {
			if p.TimeIsEstimate != (p.Ledger == packLast+1) || p.Time.Sub(g.Chain.CloseTime(p.Ledger)).Abs() > devnet.LedgerInterval {
				t.Fatalf("the time is wrong in %+v", p)
			}
		}
	})
}

func TestAnInboxOutlastsAnOutage(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		store, before := syncedStore(t, scanner, g.Chain, alice, bob), slices.Clone(g.Payments)
		g.CloseLedger(10, 2)
		var back atomic.Bool
		server := &devnet.Server{Chain: g.Chain}
		o := inboxOptions(t, store, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if back.Load() {
				server.ServeHTTP(w, r)
			} else {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		o.Timeout = 500 * time.Millisecond
		inbox := openInbox(t, scanner, o, alice, bob)
		wantInbox(t, snapshotWhen(t, inbox, warns("no_progress")), host.InboxOffline, before)
		back.Store(true)
		wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
	})
}

func TestAMissingAnnouncerIsALastingWarning(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, gone := inboxChain(), devnet.ContractID("gone")
		o := inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain})
		o.Contracts = append(o.Contracts, gone)
		inbox := openInbox(t, scanner, o, alice, bob)
		snapshotWhen(t, inbox, warns("announcer_missing"))
		g.CloseLedger(10, 2)
		s := synced(t, inbox)
		wantInbox(t, s, host.InboxSynced, g.Payments)
		if !warns("announcer_missing")(s) || !strings.Contains(s.Warnings[0].Message, gone) {
			t.Fatalf("the warnings are %v", s.Warnings)
		}
	})
}

func TestAnotherChainFailsAnInboxAndErasesNothing(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		for code, config := range map[host.Code]devnet.Config{
			host.ErrChainReset:   {Oldest: 2, Latest: 50, CloseTime: devnet.SteadyClock(2, g.Chain.CloseTime(packLast).Add(time.Hour))},
			host.ErrWrongNetwork: {Oldest: packFirst, Latest: packLast + 10, Passphrase: "another"},
		} {
			store := syncedStore(t, scanner, g.Chain, alice, bob)
			before := store.contents()
			inbox := openInbox(t, scanner, inboxOptions(t, store, &devnet.Server{Chain: devnet.NewChain(config)}), alice, bob)
			wantError(t, inbox.Synced(t.Context()), code, "store")
			wantError(t, inbox.Snapshot().Err, code)
			wantInbox(t, inbox.Snapshot(), host.InboxFailed, g.Payments)
			noError(t, inbox.Close())
			if !maps.Equal(before, store.contents()) {
				t.Fatalf("%s changed the store", code)
			}
		}
	})
}

func TestAStoreThatDoesNotFitIsRefusedAndLeftAlone(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		chain := inboxChain().Chain
		good := syncedStore(t, scanner, chain, alice).contents()
		key := slices.Max(slices.Collect(maps.Keys(good)))
		for name, spoil := range map[string]func(*host.InboxOptions, map[string]string){
			"tags":       func(o *host.InboxOptions, _ map[string]string) { o.Tags = host.TagsPublic },
			"cut":        func(_ *host.InboxOptions, records map[string]string) { records[key] = records[key][1:] },
			"empty":      func(_ *host.InboxOptions, records map[string]string) { records[key] = "" },
			"newer":      func(_ *host.InboxOptions, records map[string]string) { records["inbox"] = `{"version":3}` },
			"line break": func(_ *host.InboxOptions, records map[string]string) { records[key] += "\n" + key + "\n" },
		} {
			t.Run(name, func(t *testing.T) {
				store := &mapStore{records: maps.Clone(good)}
				o := inboxOptions(t, store, &devnet.Server{Chain: chain})
				spoil(&o, store.records)
				_, err := scanner.OpenInbox(t.Context(), o)
				if failure := wantError(t, err, host.ErrInvalidStore); strings.Contains(failure.Message, "newer stealthscan") != (name == "newer") {
					t.Fatalf("it gives the wrong reason: %v", err)
				}
				if len(store.written) > 0 {
					t.Fatalf("it wrote %v", store.written)
				}
			})
		}
	})
}

func TestAScanMovesIntoAnInboxWithNoRescan(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		o := optionsFor(t, &devnet.Server{Chain: g.Chain})
		o.Keys, o.ToLedger = keysOf(alice, bob), 3000
		scan := runScan(t, scanner, o)
		noError(t, scan.err)
		kept := host.AddOptions{Checkpoint: scan.checkpoints[len(scan.checkpoints)-1], Matches: scan.matches}

		server, handler := &spy{next: &devnet.Server{Chain: g.Chain}}, &till{}
		options := inboxOptions(t, &mapStore{}, server)
		options.OnPayment = handler.take
		inbox := openInbox(t, scanner, options)
		wantError(t, inbox.Add(t.Context(), keysOf(alice), kept), host.ErrInvalidCheckpoint)
		misfiled := host.AddOptions{Checkpoint: kept.Checkpoint, Matches: slices.Clone(kept.Matches)}
		for i := range misfiled.Matches {
			misfiled.Matches[i].MetaAddress = alice.MetaAddress
		}
		wantError(t, inbox.Add(t.Context(), o.Keys, misfiled), host.ErrInvalidArgument, "does not belong")
		noError(t, inbox.Add(t.Context(), o.Keys, kept))
		wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
		wantAskedWithin(t, server, span.Span{From: 3000, To: packLast + 1})
		snapshotWhen(t, inbox, owes(0))
		handler.wantOnceEach(t, between(g.Payments, 3001, packLast))
	})
}

func TestAnInboxReachesBackPastTheScanThatItTakesOver(t *testing.T) {
	scanner, g := newScanner(t, host.EngineNative), inboxChain()
	o := optionsFor(t, &devnet.Server{Chain: g.Chain})
	o.Keys, o.FromLedger = keysOf(alice, bob), 3000
	scan := runScan(t, scanner, o)
	inbox := openInbox(t, scanner, inboxOptions(t, &mapStore{}, &devnet.Server{Chain: g.Chain}))
	noError(t, inbox.Add(t.Context(), o.Keys, host.AddOptions{Checkpoint: scan.checkpoints[len(scan.checkpoints)-1], Matches: scan.matches}))
	wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
}

func TestARepeatedAnnouncementAddsAnIDAndNoPayment(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		chain := devnet.NewChain(devnet.Config{Oldest: packFirst, Latest: packLast})
		announcement := devnet.LatestSender.Pay(alice, 0)
		first, second := devnet.Position{Ledger: 1500, Tx: 1}, devnet.Position{Ledger: 3500, Tx: 1}
		chain.Add(announcement.At(first), announcement.At(second))
		inbox := openInbox(t, scanner, inboxOptions(t, &mapStore{}, &devnet.Server{Chain: chain}))
		for _, step := range []struct {
			since uint32
			ids   []string
		}{{3000, []string{second.ID()}}, {packFirst, []string{first.ID(), second.ID()}}} {
			noError(t, inbox.Add(t.Context(), keysOf(alice), host.AddOptions{SinceLedger: step.since}))
			if got := synced(t, inbox).Payments; len(got) != 1 || got[0].ID != step.ids[0] || !slices.Equal(got[0].Announcements, step.ids) {
				t.Fatalf("got %+v", got)
			}
		}
	})
}

func TestNoKeyReachesAStore(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		var seed host.Hex
		noError(t, seed.UnmarshalText([]byte(alice.ViewingKey)))
		written := strings.Join(asJSON(syncedStore(t, scanner, g.Chain, alice).written), "")
		if !strings.Contains(written, g.Payments[0].StealthAddress) {
			t.Fatal("the records are not text that can be searched")
		}
		for _, form := range []string{alice.ViewingKey, strings.ToUpper(alice.ViewingKey), strings.Trim(asJSON([][]byte{seed})[0], `"=`)} {
			if strings.Contains(written, form[:16]) {
				t.Fatal("the store was given a viewing key")
			}
		}
	})
}

func TestBadInputChangesNoInbox(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g, ctx := inboxChain(), t.Context()
		o := inboxOptions(t, nil, &devnet.Server{Chain: g.Chain})
		_, err := scanner.OpenInbox(ctx, o)
		wantError(t, err, host.ErrInvalidArgument, "store")
		o.Store = &mapStore{}
		inbox := openInbox(t, scanner, o, alice)
		before := synced(t, inbox)

		keys := append(keysOf(devnet.DemoRecipients(300)...), host.Key{MetaAddress: alice.MetaAddress, ViewingKey: bob.ViewingKey})
		wantError(t, inbox.Add(ctx, keys, host.AddOptions{}), host.ErrInvalidKey, "key 301: ")
		wantError(t, inbox.Remove(ctx, "st:xlm:00"), host.ErrInvalidKey)
		for _, bad := range []host.AddOptions{{SinceNow: true, SinceEarliest: true}, {SinceNow: true, SinceLedger: 5}, {Matches: inChainOrder(before)}, {SinceTime: time.Now().AddDate(1, 0, 0)}} {
			wantError(t, inbox.Add(ctx, keysOf(bob), bad), host.ErrInvalidArgument)
		}
		if after := synced(t, inbox); after != before {
			t.Fatalf("it became %+v", after)
		}
		noError(t, inbox.Add(ctx, keysOf(bob, bob), host.AddOptions{}))
		wantInbox(t, synced(t, inbox), host.InboxSynced, g.Payments)
	})
}

func TestAPassphrasePinsTheNetwork(t *testing.T) {
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := inboxChain()
		o := optionsFor(t, &devnet.Server{Chain: g.Chain})
		o.Passphrase = devnet.Passphrase
		runScan(t, scanner, o).wantAll(t, paidTo(alice, g.Payments))

		for name, code := range map[string]host.Code{"": host.ErrWrongNetwork, "testnet": host.ErrInvalidArgument} {
			o.Network, o.Passphrase = name, network.PublicNetworkPassphrase
			wantError(t, runScan(t, scanner, o).err, code)
			_, err := collect(scanner.Fetch(t.Context(), o))
			wantError(t, err, code)
			wantError(t, scanner.Index(t.Context(), t.TempDir(), o), code)
			inbox, err := scanner.OpenInbox(t.Context(), host.InboxOptions{Store: &mapStore{}, Contracts: o.Contracts, RPC: o.RPC, Network: name, Passphrase: o.Passphrase})
			if err == nil {
				err = inbox.Synced(t.Context())
				noError(t, inbox.Close())
			}
			wantError(t, err, code)
		}
	})
}
