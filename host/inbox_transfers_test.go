package host_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestAnInboxHandsOverEachTransferOnceThroughARefusalARestartAndARescan(t *testing.T) {
	t.Parallel()
	scanner := must(host.NewScanner(host.Config{}))
	defer scanner.Close()
	chain, payments := devnet.Generate(devnet.Spec{Ledgers: 300, Announcements: 50, Payments: 6})
	o := inboxOptions(t, &mapStore{}, &devnet.Server{Chain: chain})
	o.Transfers = &host.TransferOptions{Packs: t.TempDir(), Assets: []string{devnet.Asset}}
	noError(t, scanner.Index(t.Context(), o.Transfers.Packs, host.Options{RPC: o.RPC, Contracts: o.Contracts, FromEarliest: true, Transfers: true}))

	var mu sync.Mutex
	var offered []string
	o.OnTransfer = func(_ context.Context, transfer host.Transfer) error {
		mu.Lock()
		defer mu.Unlock()
		if offered = append(offered, transfer.ID); len(offered) == 1 {
			return errors.New("not yet")
		}
		return nil
	}
	var received []string
	for range 2 {
		inbox := openInbox(t, scanner, o, alice)
		synced(t, inbox)
		noError(t, inbox.Rescan(t.Context(), []string{alice.MetaAddress}, host.AddOptions{}))
		synced(t, inbox)
		s := snapshotWhen(t, inbox, func(s *host.Snapshot) bool { return s.Owed == 0 })
		noError(t, inbox.Close())
		received = nil
		for _, p := range s.Payments {
			if p.Transfers == nil || p.TransfersArePartial || p.Funds == nil {
				t.Errorf("got %+v", p)
			}
			for _, transfer := range p.Transfers {
				if transfer.Kind == host.TransferReceived && transfer.MetaAddress == alice.MetaAddress {
					received = append(received, transfer.ID)
				}
			}
		}
		if unpaid := s.Payments[0]; unpaid.StealthAddress != payments[5].StealthAddress || len(unpaid.Transfers) != 0 || s.TransfersTip.Ledger != chain.Latest() {
			t.Errorf("the newest is %+v, as of %+v", unpaid, s.TransfersTip)
		}
	}
	if accepted := offered[1:]; len(received) != 7 || !slices.Equal(slices.Sorted(slices.Values(accepted)), slices.Sorted(slices.Values(received))) {
		t.Errorf("it accepted %v of %v", accepted, received)
	}
}
