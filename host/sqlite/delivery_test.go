package sqlite_test

import (
	"context"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/sqlite"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestTwoInboxesOnOneFileDeliverEachPaymentOnce(t *testing.T) {
	g := devnet.NewGenerator(devnet.Spec{Ledgers: 100, Announcements: 40, Payments: 20})
	node := httptest.NewServer(&devnet.Server{Chain: g.Chain})
	defer node.Close()
	scanner, err := host.NewScanner(host.Config{Engine: host.EngineNative})
	noError(t, err)
	defer scanner.Close()

	var deliveries atomic.Int32
	var inboxes []*host.Inbox
	path := newPath(t)
	for range 2 {
		inbox, err := scanner.OpenInbox(t.Context(), host.InboxOptions{
			Store: mustOpen(t, sqlite.Open, path), RPC: []string{node.URL}, Contracts: []string{devnet.Contract},
			OnPayment: func(context.Context, host.InboxPayment) error { deliveries.Add(1); return nil },
		})
		noError(t, err)
		inboxes = append(inboxes, inbox)
	}
	for _, inbox := range inboxes {
		noError(t, inbox.Add(t.Context(), []host.Key{host.Key(devnet.DemoRecipient(0))}, host.AddOptions{}))
	}
	for _, inbox := range inboxes {
		noError(t, inbox.Synced(t.Context()))
		for inbox.Snapshot().Owed > 0 {
			time.Sleep(10 * time.Millisecond)
		}
	}
	if got := int(deliveries.Load()); got != len(g.Payments) {
		t.Errorf("%d payments were delivered %d times", len(g.Payments), got)
	}
}
