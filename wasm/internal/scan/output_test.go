package scan

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/matching"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/session/outbox"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

// outputScript is the delivering end of a scan of ledgers 11 to 30. It logs all but progress.
type outputScript struct {
	*sourcetest.World
	tracker tracker
	matches matchOutput
}

func newOutputScript(t *testing.T) *outputScript {
	s := &outputScript{World: sourcetest.NewWorld(t, sources.Config{})}
	box := outbox.New(func(kind uint32, data []byte) {
		var got struct{ FromLedger, Ledger uint32 }
		switch err := json.Unmarshal(data, &got); {
		case err != nil:
			t.Fatal(err)
		case kind == wire.Match:
			s.Log(fmt.Sprint("match in ", got.Ledger))
		case kind == wire.Checkpoint:
			s.Log(fmt.Sprintf("checkpoint %d-%d", got.FromLedger, got.Ledger))
		}
	})
	parts := &session.Session{Clock: s.Clock, Client: s.Client, Sources: s.Owner, Outbox: box}
	s.tracker = tracker{session: parts, line: &line{}, saved: checkpoint.New(nil, nil, job.Auto), saves: true}
	s.tracker.begin(&span.Span{From: 11, To: 30}, false)
	s.matches = matchOutput{outbox: box, tracker: &s.tracker, renderer: event.Renderer{Contracts: []string{"C"}}, metaAddresses: []string{"alice"}}
	return s
}

// paying returns a matched page of ledgers 11 to 20, whose announcements all pay one address.
func paying(ids ...eventid.ID) *page {
	part := &event.Part{Batch: &event.Batch{}, Whole: true}
	work := &matching.Work{Part: part, Done: true}
	for i, id := range ids {
		part.Batch.Records = append(part.Batch.Records, job.Record{Scheme: 1})
		part.Batch.Places = append(part.Batch.Places, event.Place{Operation: id.Operation, Index: id.Index})
		work.Hits = append(work.Hits, matching.Hit{Record: i})
	}
	part.Work = work
	return &page{Page: source.Page{Ledgers: ledgers(11, 20), Parts: []*event.Part{part}}}
}

func announcement(ledger, transaction, index uint32) eventid.ID {
	return eventid.New(ledger, transaction, 0, index)
}

func (s *outputScript) deliver(p *page) {
	if s.matches.deliver(p) {
		s.tracker.pass(p)
	}
	s.tracker.report()
}

func TestACheckpointCoversOnlyLedgersWhoseMatchesCameBeforeIt(t *testing.T) {
	s := newOutputScript(t)
	s.deliver(paying(announcement(12, 1, 0), announcement(15, 1, 0), announcement(15, 2, 0)))
	s.Expect("match in 12", "checkpoint 11-14", "match in 15", "match in 15")
	s.tracker.report() // the caller has not taken the last checkpoint yet
	s.Expect()
	s.matches.outbox.Take(2)
	s.tracker.report()
	s.Expect("checkpoint 11-20")
}

func TestAResumedCheckpointKeepsItsStart(t *testing.T) {
	s := newOutputScript(t)
	s.tracker.resumed = ledgers(3, 10)
	s.deliver(paying())
	s.Expect("checkpoint 3-20")
}

func TestAPaymentIsDeliveredOnceATransaction(t *testing.T) {
	s := newOutputScript(t)
	s.deliver(paying(announcement(11, 1, 0), announcement(11, 1, 1), announcement(11, 2, 0)))
	s.Expect("match in 11", "match in 11", "checkpoint 11-20")
}

func TestDeliveryWaitsForASlowCaller(t *testing.T) {
	s := newOutputScript(t)
	var crowd []eventid.ID
	for transaction := range uint32(1025) {
		crowd = append(crowd, announcement(11, transaction+1, 0))
	}
	crowded := paying(crowd...)
	s.deliver(crowded)
	s.Expect(slices.Repeat([]string{"match in 11"}, 1024)...)
	s.matches.outbox.Take(1024)
	s.deliver(crowded)
	s.Expect("match in 11", "checkpoint 11-20")
}

func TestAnErrorSaysHowFarTheScanGot(t *testing.T) {
	s := newOutputScript(t)
	for _, want := range []fault.Error{{Message: "oh. No ledger from 11 on is complete"}, {Message: "oh. The last complete ledger is 20", CompleteLedger: 20}} {
		if got := s.tracker.place(fault.Error{Message: "oh"}); *got != want {
			t.Errorf("%#v", *got)
		}
		s.deliver(paying())
	}
}

func TestAnIndexPutsAnAnnouncementWithNoLedgerInItsPagesLast(t *testing.T) {
	var delivered wire.Page
	box := outbox.New(func(_ uint32, data []byte) { delivered, _ = wire.DecodePage(data) })
	later := &indexOutput{outbox: box, sources: sourcetest.NewWorld(t, sources.Config{}).Owner, network: "stored", encoded: []byte{}}
	later.deliver(paying(announcement(12, 1, 0), eventid.ID{}))
	if rows := delivered.Rows; delivered.Network != "stored" || len(rows) != 2 || rows[0].ID != announcement(12, 1, 0) || rows[1].ID != announcement(20, 0, 0) {
		t.Errorf("%+v", delivered)
	}
}
