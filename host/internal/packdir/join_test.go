package packdir

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTheTipIsWrittenInSmallPacksThatAreJoinedLater(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	f := open(t, dir)
	var all []Row
	var written, mostEntries int
	for ledger := uint32(1); len(all) < 2*PackSize+100; ledger++ {
		rows := randomRows(random, ledger, []int{0, 1, 30, 700}[random.IntN(4)])
		before := slices.Clone(f.Packs)
		f.JoinFrom = ledger
		check(t, f.Put(Range{ledger, ledger}, rows))
		all = append(all, rows...)
		written += countIn(slices.DeleteFunc(slices.Clone(f.Packs), func(e Entry) bool { return slices.Contains(before, e) }))
		mostEntries = max(mostEntries, len(f.Packs)-len(all)/PackSize)
	}
	check(t, f.Commit())
	if !slices.Equal(allRows(t, dir), all) || written > 7*len(all) || mostEntries > 10 {
		t.Errorf("%d rows were written for %d, with up to %d entries at the tip", written, len(all), mostEntries)
	}
	once := open(t, t.TempDir())
	check(t, once.Put(Range{1, f.End()}, all))
	if !slices.Equal(f.Packs[:2], once.Packs[:2]) {
		t.Errorf("the full packs are %v, and those of one run %v", f.Packs, once.Packs)
	}
}

func TestALargeLedgerGetsAPackOfItsOwn(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 0)), open(t, t.TempDir())
	large := randomRows(random, 5, 175_000)
	check(t, f.Put(Range{1, 2}, randomRows(random, 2, PackSize-1)))
	check(t, f.Put(Range{3, 9}, large))
	if !Fits(large) || len(f.Packs) != 2 || f.Packs[1].Range() != (Range{5, 9}) {
		t.Errorf("the packs are %v", f.Packs)
	}
}

func TestAReaderGoesOnWhenItsPacksHaveBeenJoined(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	f, early := open(t, dir), randomRows(random, 1, 3)
	check(t, f.Put(Range{1, 1}, early))
	check(t, f.Commit())
	reader, err := NewReader(InFolder(dir))
	check(t, err)
	check(t, f.Put(Range{2, 2}, randomRows(random, 2, 3)))
	check(t, f.Commit())
	check(t, os.Remove(filepath.Join(dir, reader.Packs[0].Name())))
	if rows, err := reader.Rows(Range{1, 1}); err != nil || !slices.Equal(rows, early) {
		t.Errorf("%d rows, %v", len(rows), err)
	}
}
