package event

import (
	"math/rand/v2"
	"slices"
	"testing"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
)

func TestSplitAtTheLastLedgerIsLikeReadingItApart(t *testing.T) {
	events := randomEvents(rand.New(rand.NewPCG(1, 0)), 30, 0.7)
	read := func(events []protocol.EventInfo, keep Keep) (*Batch, Cut) {
		reader, batch := new(Reader), &Batch{Keep: keep}
		reader.Reset(Filter{Contracts: contracts, Through: eventid.MaxLedger}, batch, new(Templates))
		reader.Write(pageOf(events))
		if reader.Close(); reader.Problem != "" {
			t.Fatal(reader.Problem)
		}
		return batch, reader.Reply.LastLedgerAt
	}
	for at := range events {
		// The events from here on share one ledger.
		events := slices.Clone(events)
		for i := at; i < len(events); i++ {
			events[i].Ledger = events[at].Ledger
			events[i].ID = string(eventid.New(uint32(events[at].Ledger), uint32(1+i), 0, 0).Append(nil))
		}
		for _, keep := range []Keep{KeepTagged, KeepAll} {
			head, cut := read(events, keep)
			tail := head.Split(cut)
			check := func(got *Batch, events []protocol.EventInfo) {
				t.Helper()
				want, _ := read(events, keep)
				if got.Keep != keep || got.Counts != want.Counts || !slices.Equal(renderAll(t, got), renderAll(t, want)) {
					t.Fatalf("cut at %d: %d kept of %+v, want %d of %+v", at, got.Len(), got.Counts, want.Len(), want.Counts)
				}
			}
			check(head, events[:at])
			// The head goes back to the pool while the tail waits in a draft.
			clear(head.Records[:cap(head.Records)])
			clear(head.Places[:cap(head.Places)])
			clear(head.details[:cap(head.details)])
			clear(head.extra)
			check(tail, events[at:])
		}
	}
}

func TestSplitWithoutDetails(t *testing.T) {
	head := &Batch{Records: []job.Record{{Tag: 1}, {Tag: 2}}, Places: []Place{{Index: 1}, {Index: 2}}}
	tail := head.Split(Cut{len: 1})
	if head.Len() != 1 || !slices.Equal(tail.Records, []job.Record{{Tag: 2}}) || !slices.Equal(tail.Places, []Place{{Index: 2}}) {
		t.Errorf("got %+v and %+v", head, tail)
	}
}
