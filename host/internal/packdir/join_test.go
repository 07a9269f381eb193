package packdir

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

func TestTheTipIsWrittenInSmallPacksThatAreJoinedLater(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	f := open(t, dir)
	var all []wire.Row
	var written, mostEntries int
	for ledger := uint32(1); len(all) < 2*PackSize+100; ledger++ {
		rows := randomRows(random, ledger, []int{0, 1, 30, 700}[random.IntN(4)])
		before := slices.Clone(f.Entries)
		f.JoinFrom = ledger
		check(t, f.Put(span.Span{From: ledger, To: ledger}, rows))
		all = append(all, rows...)
		written += countIn(slices.DeleteFunc(slices.Clone(f.Entries), func(e packformat.Entry) bool { return slices.Contains(before, e) }))
		mostEntries = max(mostEntries, len(f.Entries)-len(all)/PackSize)
	}
	check(t, f.Commit())
	if !slices.Equal(allRows(t, dir), all) || written > 7*len(all) || mostEntries > 10 {
		t.Errorf("%d rows were written for %d, with up to %d entries at the tip", written, len(all), mostEntries)
	}
	once := open(t, t.TempDir())
	check(t, once.Put(span.Span{From: 1, To: f.End()}, all))
	if !slices.Equal(f.Entries[:2], once.Entries[:2]) {
		t.Errorf("the full packs are %v, and those of one run %v", f.Entries, once.Entries)
	}
}

func TestALargeLedgerGetsAPackOfItsOwn(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 0)), open(t, t.TempDir())
	large := randomRows(random, 5, 175_000)
	check(t, f.Put(span.Span{From: 1, To: 2}, randomRows(random, 2, PackSize-1)))
	check(t, f.Put(span.Span{From: 3, To: 9}, large))
	if !Fits(large) || len(f.Entries) != 2 || f.Entries[1].Span() != (span.Span{From: 5, To: 9}) {
		t.Errorf("the packs are %v", f.Entries)
	}
}

func TestAReaderGoesOnWhenItsPacksHaveBeenJoined(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	f, early := open(t, dir), randomRows(random, 1, 3)
	check(t, f.Put(span.Span{From: 1, To: 1}, early))
	check(t, f.Commit())
	reader, err := NewReader(InFolder(dir))
	check(t, err)
	check(t, f.Put(span.Span{From: 2, To: 2}, randomRows(random, 2, 3)))
	check(t, f.Commit())
	check(t, os.Remove(filepath.Join(dir, reader.Entries[0].Name())))
	if rows, err := reader.Rows(span.Span{From: 1, To: 1}); err != nil || !slices.Equal(rows, early) {
		t.Errorf("%d rows, %v", len(rows), err)
	}
}
