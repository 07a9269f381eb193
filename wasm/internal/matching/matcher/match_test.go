package matcher

// Package kernel/conformance tests the matcher's answers, in every build.

import (
	"slices"
	"sync"
	"testing"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
)

// onePaymentEach makes keys, and a job whose record i pays recipient i.
func onePaymentEach(t *testing.T, count int) (keys []Key, j job.Job, hits []job.Hit) {
	j.End = count
	for i := range count {
		identity := stealth.DeriveKeys(&[64]byte{byte(i), byte(i >> 8)})
		address := stealth.MetaAddress{Spending: identity.SpendingPub, Viewing: identity.ViewingPub}
		payment, err := stealth.Send(address, &identity.SpendingSeed)
		if err != nil {
			t.Fatal(err)
		}
		keys = append(keys, Key{address, identity.ViewingSeed})
		j.Records = append(j.Records, job.Record{R: payment.R, Address: [8]byte(payment.Key[:]), Tag: payment.PublicTag, Scheme: 2})
		hits = append(hits, job.NewHit(i, i, payment.Key))
	}
	return keys, j, hits
}

func TestMatchersRunAtOnce(t *testing.T) {
	keys, j, want := onePaymentEach(t, 40)
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if got := New(keys).Run(j, nil); !slices.Equal(got, want) {
				t.Errorf("got %d hits that differ from the %d wanted", len(got), len(want))
			}
		})
	}
	group.Wait()
}

func TestWipe(t *testing.T) {
	keys, j, _ := onePaymentEach(t, 2)
	m := New(keys)
	m.Run(j, nil)
	recipients := m.recipients
	m.Wipe()
	for _, r := range recipients {
		if r.ViewingSeed != [32]byte{} || r.scalar != [32]byte{} {
			t.Error("a key survives")
		}
	}
	if m.toExchange != (queue{}) || m.toDerive != (queue{}) {
		t.Error("a shared secret survives")
	}
}
