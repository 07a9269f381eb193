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

	"github.com/cespare/xxhash/v2"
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

func randomRows(random *rand.Rand, ledger uint32, count int) (rows []Row) {
	for i := range uint32(count) {
		rows = append(rows, Row{
			Ledger: ledger, Transaction: i + 1, Operation: random.Uint32N(2), Index: random.Uint32N(2) << 20, Contract: random.Uint32N(2),
			EphemeralKey: [32]byte{byte(i), 31: 1}, Address: [8]byte{7: byte(i)}, Tag: byte(i), Scheme2: i%2 == 0, TagOnly: i%3 == 0, Unverified: i%5 == 0,
		})
	}
	return rows
}

func allRows(t *testing.T, dir string) []Row {
	t.Helper()
	reader, err := NewReader(InFolder(dir))
	check(t, err)
	rows, err := reader.Rows(Range{1, reader.End()})
	check(t, err)
	return rows
}

func TestRangesPutInAnyOrderLeaveFewPacks(t *testing.T) {
	for seed := range uint64(3) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		parts := make([][]Row, 30)
		for i := range parts {
			parts[i] = randomRows(random, uint32(10*i+1+random.IntN(10)), []int{0, 0, 1, 40, 6000}[random.IntN(5)])
		}
		f := open(t, dir)
		for _, i := range random.Perm(len(parts)) {
			check(t, f.Put(Range{uint32(10*i + 1), uint32(10*i + 10)}, parts[i]))
		}
		check(t, f.Commit())
		if f.Put(Range{300, 301}, nil) == nil {
			t.Error("an overlap was accepted")
		}
		manifest, err := ReadManifest(dir)
		check(t, err)
		got := allRows(t, dir)
		files, _ := filepath.Glob(filepath.Join(dir, "*.pack"))
		if !slices.Equal(got, slices.Concat(parts...)) || !slices.Equal(manifest.Covered(), []Range{{1, 300}}) ||
			len(files) != len(manifest.names()) || len(files) > 2*len(got)/PackSize+1 {
			t.Errorf("seed %d: %d rows in %d files: %v", seed, len(got), len(files), manifest.Packs)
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
	check(t, f.Put(Range{1, 1}, randomRows(random, 1, 1)))
	check(t, f.Commit())
	replaced := f.Packs[0].Name()
	for name, mode := range map[string]os.FileMode{replaced: fileMode, ManifestName: fileMode, ".": folderMode} {
		if info, _ := os.Stat(filepath.Join(dir, name)); info.Mode().Perm() != mode && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
	temporary := []string{".part-123", "." + ManifestName + "123", "." + replaced + "123"}
	foreign := []string{"index.html", "notes.pack", ".notes.pack123"}
	for _, name := range slices.Concat(temporary, foreign) {
		check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	age()
	check(t, f.Put(Range{2, 2}, randomRows(random, 2, 1)))
	check(t, f.Commit())
	if f.Sweep(); !exists(replaced) || slices.ContainsFunc(temporary, exists) {
		t.Error("the grace period must start when a pack is replaced, and when a temporary file is written")
	}
	if _, err := Open(dir); !errors.Is(err, ErrLocked) {
		t.Errorf("a second writer got %v", err)
	}
	f.Close()
	age()
	if open(t, dir).Sweep(); exists(replaced) || !exists(f.Packs[0].Name()) || slices.ContainsFunc(foreign, gone) {
		t.Error("the wrong files were swept")
	}
}

func TestALedgerTooLargeForAPackIsAnError(t *testing.T) {
	if open(t, t.TempDir()).Put(Range{1, 1}, randomRows(rand.New(rand.NewPCG(1, 0)), 1, 200_000)) == nil {
		t.Error("a pack that no reader accepts was written")
	}
}

func TestCloseTimesStayFewAndEvenOverYears(t *testing.T) {
	const step, tenYears = 100_000, 63_000_000
	var marks []Mark
	for end := uint32(step); end <= tenYears; end += step {
		for ledger := end - step + 500; ledger <= end; ledger += 500 {
			marks = append(marks, Mark{ledger, 5 * int64(ledger)})
		}
		marks = thinMarks(marks, []Range{{1, end}})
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

func FuzzManifest(f *testing.F) {
	sample, _ := Manifest{Network: "n", Contracts: []string{"A"}, Packs: []Entry{{1, 2, 1, 64, 7}}, Times: []Mark{{1, 5}}}.encode()
	f.Add(sample)
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := parseManifest(data); err == nil {
			encoded, _ := m.encode()
			if again, err := parseManifest(encoded); err != nil || again.Checksum != m.Checksum {
				t.Fatalf("%s does not survive: %v", data, err)
			}
		}
	})
}

func FuzzPack(f *testing.F) {
	_, sample := encodePack(5, 900, randomRows(rand.New(rand.NewPCG(1, 0)), 7, 3))
	f.Add(sample[20:], uint8(3))
	f.Fuzz(func(t *testing.T, body []byte, count uint8) {
		entry := Entry{From: 5, To: 900, Announcements: uint32(count)}
		data := append(header(entry), body...)
		entry.Bytes, entry.Checksum = uint32(len(data)), Checksum(xxhash.Sum64(data))
		if rows, err := decodePack(data, entry, 2); err == nil {
			entry, data = encodePack(5, 900, rows)
			if again, err := decodePack(data, entry, 2); err != nil || !slices.Equal(again, rows) {
				t.Fatalf("the rows do not survive: %v", err)
			}
		}
	})
}

func TestCloseKeepsAPublishedPackThatWasWrittenAgain(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	f := open(t, dir)
	check(t, f.Put(Range{2, 2}, randomRows(random, 2, 1)))
	check(t, f.Commit())
	// A full pack ends just before the short one, which is then cut exactly as it was.
	check(t, f.Put(Range{1, 1}, randomRows(random, 1, PackSize)))
	f.Close()
	if packs := open(t, dir).Packs; len(packs) != 1 {
		t.Errorf("the packs are %v", packs)
	}
}
