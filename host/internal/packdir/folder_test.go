package packdir

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Folder {
	t.Helper()
	f, err := Open(dir)
	check(t, err)
	t.Cleanup(f.Close)
	f.Network, f.Contracts = "network", []string{"A", "B"}
	return f
}

func randomRows(random *rand.Rand, ledger uint32, count int) (rows []wire.Row) {
	for i := range uint32(count) {
		row := wire.Row{
			ID: eventid.New(ledger, i+1, random.Uint32N(2), random.Uint32N(2)<<20), Contract: uint8(random.Uint32N(2)),
			EphemeralKey: [32]byte{byte(i), 31: 1}, Address: [8]byte{7: byte(i)}, Tag: byte(i), Scheme: byte(2 - i%2),
		}
		if i%3 == 0 {
			row.Flags |= wire.TagOnly
		}
		if i%5 == 0 {
			row.Flags |= wire.Unverified
		}
		rows = append(rows, row)
	}
	return rows
}

func allRows(t *testing.T, dir string) []wire.Row {
	t.Helper()
	reader, err := NewReader(InFolder(dir))
	check(t, err)
	rows, err := reader.Rows(span.Span{From: 1, To: reader.End()})
	check(t, err)
	return rows
}

func TestRangesPutInAnyOrderLeaveFewPacks(t *testing.T) {
	for seed := range uint64(3) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		parts := make([][]wire.Row, 30)
		for i := range parts {
			parts[i] = randomRows(random, uint32(10*i+1+random.IntN(10)), []int{0, 0, 1, 40, 6000}[random.IntN(5)])
		}
		f := open(t, dir)
		for _, i := range random.Perm(len(parts)) {
			check(t, f.Put(span.Span{From: uint32(10*i + 1), To: uint32(10*i + 10)}, parts[i]))
		}
		check(t, f.Commit())
		if f.Put(span.Span{From: 300, To: 301}, nil) == nil {
			t.Error("an overlap was accepted")
		}
		manifest, err := ReadManifest(dir)
		check(t, err)
		got := allRows(t, dir)
		files, _ := filepath.Glob(filepath.Join(dir, "*.pack"))
		if !slices.Equal(got, slices.Concat(parts...)) || !slices.Equal(manifest.Covered(), span.Set{{From: 1, To: 300}}) ||
			len(files) != len(packNames(manifest.Entries)) || len(files) > 2*len(got)/PackSize+1 {
			t.Errorf("seed %d: %d rows in %d files: %v", seed, len(got), len(files), manifest.Entries)
		}
	}
}

func TestOnlyOurStaleFilesAreSwept(t *testing.T) {
	dir, random := filepath.Join(t.TempDir(), "packs"), rand.New(rand.NewPCG(1, 0))
	age := func() {
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			check(t, os.Chtimes(filepath.Join(dir, file.Name()), time.Time{}, time.Now().Add(-2*Grace)))
		}
	}
	exists := func(name string) bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
	gone := func(name string) bool { return !exists(name) }
	f := open(t, dir)
	check(t, f.Put(span.Span{From: 1, To: 1}, randomRows(random, 1, 1)))
	check(t, f.Commit())
	replaced := f.Entries[0].Name()
	for name, mode := range map[string]os.FileMode{replaced: fileMode, packformat.ManifestName: fileMode, ".": folderMode} {
		if info, _ := os.Stat(filepath.Join(dir, name)); info.Mode().Perm() != mode && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
	temporary := []string{".part-123", "." + packformat.ManifestName + "123", "." + replaced + "123"}
	foreign := []string{"index.html", "notes.pack", ".notes.pack123"}
	for _, name := range slices.Concat(temporary, foreign) {
		check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	age()
	check(t, f.Put(span.Span{From: 2, To: 2}, randomRows(random, 2, 1)))
	check(t, f.Commit())
	if f.Sweep(); !exists(replaced) || slices.ContainsFunc(temporary, exists) {
		t.Error("the grace period must start when a pack is replaced, and when a temporary file is written")
	}
	if _, err := Open(dir); !errors.Is(err, ErrLocked) {
		t.Errorf("a second writer got %v", err)
	}
	f.Close()
	age()
	if open(t, dir).Sweep(); exists(replaced) || !exists(f.Entries[0].Name()) || slices.ContainsFunc(foreign, gone) {
		t.Error("the wrong files were swept")
	}
}

func TestALedgerTooLargeForAPackIsAnError(t *testing.T) {
	if open(t, t.TempDir()).Put(span.Span{From: 1, To: 1}, randomRows(rand.New(rand.NewPCG(1, 0)), 1, 200_000)) == nil {
		t.Error("a pack that no reader accepts was written")
	}
}

func TestCloseTimesStayFewAndEvenOverYears(t *testing.T) {
	const step, tenYears = 100_000, 63_000_000
	var marks []wire.Mark
	for end := uint32(step); end <= tenYears; end += step {
		for ledger := end - step + 500; ledger <= end; ledger += 500 {
			marks = append(marks, wire.Mark{Ledger: ledger, Time: 5 * int64(ledger)})
		}
		marks = thinMarks(marks, span.Set{{From: 1, To: end}})
	}
	if len(marks) > maxMarks+4 || marks[0].Ledger != 500 || marks[len(marks)-1].Ledger != tenYears {
		t.Fatalf("%d marks, from %v to %v", len(marks), marks[0], marks[len(marks)-1])
	}
	for i := 1; i < len(marks); i++ {
		if gap := marks[i].Ledger - marks[i-1].Ledger; gap > 2*tenYears/maxMarks {
			t.Fatalf("no mark for %d ledgers before %v", gap, marks[i])
		}
	}
}

func TestCloseKeepsAPublishedPackThatWasWrittenAgain(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	f := open(t, dir)
	check(t, f.Put(span.Span{From: 2, To: 2}, randomRows(random, 2, 1)))
	check(t, f.Commit())
	// A full pack ends just before the short one, which is then cut exactly as it was.
	check(t, f.Put(span.Span{From: 1, To: 1}, randomRows(random, 1, PackSize)))
	f.Close()
	if packs := open(t, dir).Entries; len(packs) != 1 {
		t.Errorf("the packs are %v", packs)
	}
}
