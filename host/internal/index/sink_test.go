package index

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// script is a sink whose folder numbers the contracts in another order than the core does.
type script struct {
	*Sink
	t   *testing.T
	dir string
}

func newScript(t *testing.T) *script {
	dir := t.TempDir()
	folder, err := packdir.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(folder.Close)
	folder.Contracts = []string{"A", "B"}
	return &script{NewSink(folder, []string{"B", "A"}), t, dir}
}

func (s *script) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func encode(page wire.Page) []byte {
	page.Network = "testnet"
	encoded := page.AppendHead(nil)
	for i := range page.Rows {
		encoded = page.Rows[i].Append(encoded)
	}
	return encoded
}

func (s *script) take(from, to uint32, rows ...[]wire.Row) {
	s.t.Helper()
	s.must(s.Take(Part{Network: "testnet", Ledgers: span.Span{From: from, To: to}, Rows: slices.Concat(rows...)}))
}

func rowsIn(ledger uint32, count int) []wire.Row {
	rows := make([]wire.Row, count)
	for i := range rows {
		rows[i] = wire.Row{ID: eventid.New(ledger, uint32(i+1), 0, 0), Scheme: 1}
	}
	return rows
}

func (s *script) published() *packformat.Manifest {
	s.t.Helper()
	manifest, err := packdir.ReadManifest(s.dir)
	s.must(err)
	return manifest
}

func (s *script) expectPacks(want ...string) {
	s.t.Helper()
	var got []string
	for _, entry := range s.published().Entries {
		got = append(got, fmt.Sprintf("%d-%d: %d", entry.From, entry.To, entry.Rows))
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("%q, want %q", got, want)
	}
}

func TestARowKeepsItsFields(t *testing.T) {
	s := newScript(t)
	s.take(1, 10, []wire.Row{
		{ID: eventid.New(5, 6, 7, 8), EphemeralKey: [32]byte{1}, Address: [8]byte{2}, Tag: 3, Scheme: 2, Contract: 0, Flags: wire.TagOnly},
		{ID: eventid.New(9, 0, 0, 0), Scheme: 1, Contract: 1, Flags: wire.Untagged | wire.Unverified},
	})
	s.must(s.Save())
	manifest, err := packdir.NewReader(packdir.InFolder(s.dir))
	s.must(err)
	got, err := manifest.Rows(span.Span{From: 1, To: 10})
	if manifest.Network != "testnet" || !slices.Equal(got, []wire.Row{
		{ID: eventid.New(5, 6, 7, 8), EphemeralKey: [32]byte{1}, Address: [8]byte{2}, Tag: 3, Scheme: 2, Contract: 1, Flags: wire.TagOnly},
		{ID: eventid.New(9, 0, 0, 0), Scheme: 1, Contract: 0, Flags: wire.Untagged | wire.Unverified},
	}) {
		t.Errorf("%+v on %q, %v", got, manifest.Network, err)
	}
}

func TestAFullPackIsSavedAtOnceAndEndsWithItsLedger(t *testing.T) {
	s := newScript(t)
	s.take(1, 10, rowsIn(5, packdir.PackSize-1))
	s.expectPacks()
	s.take(11, 20, rowsIn(12, 3), rowsIn(13, packdir.PackSize), rowsIn(15, 1))
	s.expectPacks("1-12: 16002", "13-13: 16000")
	s.must(s.Save())
	s.expectPacks("1-12: 16002", "13-13: 16000", "14-20: 1")
}

func TestLedgersBetweenPagesAreNotClaimed(t *testing.T) {
	s := newScript(t)
	s.take(1, 10, rowsIn(5, 1))
	s.take(21, 30)
	s.must(s.Save())
	s.expectPacks("1-10: 1", "21-30: 0")
}

func TestSaveIfDue(t *testing.T) {
	s := newScript(t)
	s.take(1, 10)
	s.pace.savedAt = time.Now().Add(time.Hour)
	s.must(s.SaveIfDue(false))
	s.expectPacks()
	s.must(s.SaveIfDue(true))
	s.expectPacks("1-10: 0")
	s.take(11, 20)
	s.pace.savedAt = time.Now().Add(-saveInterval)
	s.must(s.SaveIfDue(false))
	s.expectPacks("1-20: 0")
}

func TestTimesAheadOfASaveAreKeptForTheNext(t *testing.T) {
	s := newScript(t)
	s.must(s.Take(Part{Network: "testnet", Ledgers: span.Span{From: 1, To: 10}, Times: []wire.Mark{{Ledger: 300, Time: 1500}, {Ledger: 600, Time: 3000}}}))
	s.must(s.Save())
	s.take(11, 1000)
	s.must(s.Save())
	if got := s.published().Times; !slices.Equal(got, []wire.Mark{{Ledger: 300, Time: 1500}, {Ledger: 600, Time: 3000}}) {
		t.Error(got)
	}
}

func TestNothingIsWrittenAfterAFailedSave(t *testing.T) {
	s := newScript(t)
	s.must(s.Take(Part{Network: "testnet", Ledgers: span.Span{From: 1, To: 10}, Times: []wire.Mark{{Ledger: 1, Time: 9000}, {Ledger: 2, Time: 10}}}))
	for _, err := range []error{s.Save(), s.Take(Part{Network: "testnet", Ledgers: span.Span{From: 11, To: 20}}), s.Save()} {
		if !errors.Is(err, packdir.ErrContradiction) {
			t.Error(err)
		}
	}
	s.expectPacks()
}

func TestAMalformedPageIsRefused(t *testing.T) {
	whole := encode(wire.Page{From: 1, To: 10, Rows: rowsIn(5, 1)})
	if _, err := DecodePart(whole[:len(whole)-1]); err == nil {
		t.Error("it took a page that was cut short")
	}
}

func TestFollowingLeavesTheLastPackAlone(t *testing.T) {
	s := newScript(t)
	s.take(1, 10, rowsIn(5, 1000))
	s.must(s.Save())
	s.take(11, 20, rowsIn(15, 100))
	s.must(s.SaveIfDue(true))
	s.expectPacks("1-20: 1100")
	for ledger := uint32(21); ledger <= 23; ledger++ {
		s.take(ledger, ledger, rowsIn(ledger, 1))
		s.must(s.SaveIfDue(true))
	}
	s.expectPacks("1-20: 1100", "21-23: 3")
	s.take(24, 25, rowsIn(24, packdir.PackSize-1103), rowsIn(25, 1))
	s.expectPacks("1-24: 16000")
}

func TestALedgerTooLargeForAPackBecomesAGap(t *testing.T) {
	s, leftOut := newScript(t), ""
	s.LeftOut = func(ledger uint32, announcements int) { leftOut += fmt.Sprint(ledger, announcements) }
	s.take(1, 10, rowsIn(2, 1), rowsIn(5, 190_000), rowsIn(7, 2))
	s.must(s.Save())
	if s.expectPacks("1-4: 1", "6-10: 2"); leftOut != "5 190000" {
		t.Errorf("left out %q", leftOut)
	}
}
