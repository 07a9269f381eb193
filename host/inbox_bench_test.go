package host_test

import (
	"fmt"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// BenchmarkInbox has sizes a factor of ten apart, to show that costs grow in proportion.
func BenchmarkInbox(b *testing.B) {
	for _, size := range []struct{ payments, recipients int }{{10_000, 1}, {100_000, 1}, {10, 1000}, {10, 10_000}} {
		b.Run(fmt.Sprintf("payments=%d,recipients=%d", size.payments, size.recipients), func(b *testing.B) {
			scanner, recipients := newScanner(b, host.EngineWasm), devnet.DemoRecipients(size.recipients)
			chain, _ := devnet.Generate(devnet.Spec{Announcements: size.payments, Payments: size.payments, Senders: []devnet.Sender{devnet.LatestSender}})
			var store *mapStore
			b.Run("sync", func(b *testing.B) {
				for b.Loop() {
					store = syncedStore(b, scanner, chain, recipients...)
				}
			})
			if store == nil {
				store = syncedStore(b, scanner, chain, recipients...)
			}
			b.Run("reopen", func(b *testing.B) {
				o := inboxOptions(b, store, &devnet.Server{Chain: chain})
				for b.Loop() {
					inbox := openInbox(b, scanner, o, recipients...)
					if s := inbox.Snapshot(); len(s.Payments) != size.payments || len(s.Recipients) != size.recipients {
						b.Fatalf("got %d payments and %d recipients", len(s.Payments), len(s.Recipients))
					}
					noError(b, inbox.Close())
				}
			})
		})
	}
}
