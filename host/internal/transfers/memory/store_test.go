package memory

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// With four chains, every key shares its chain with others.
func open(t *testing.T, dir string, last uint32) *Store {
	t.Helper()
	s, err := Open(dir, last, 4)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func ledgersOf(s *Store, key byte) (ledgers []uint32) {
	s.Log("a").Each(s.KeyOf(key), func(ledger uint32, value []byte) bool {
		if string(value) == fmt.Sprint(key, ledger) {
			ledgers = append(ledgers, ledger)
		}
		return true
	})
	slices.Reverse(ledgers)
	return ledgers
}

func TestAStoreOpensAsItWasAfterAnySavedLedger(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	model := map[byte][]uint32{}
	s := open(t, dir, 0)
	s.From = 1
	var saved uint32
	for range 300 {
		s.Through++
		for range random.IntN(200) {
			key := byte(random.IntN(20))
			s.Log("a").Put(s.KeyOf(key), s.Through, fmt.Append(nil, key, s.Through))
			model[key] = append(model[key], s.Through)
		}
		if saved == 0 || random.IntN(4) == 0 {
			if err := s.Save(); err != nil {
				t.Fatal(err)
			}
			saved = s.Through
		}
		if random.IntN(20) == 0 {
			s.Log("a").flush()
			s.Close()
			last := max(s.Through-random.Uint32N(min(6, s.Through)), 1)
			saved = min(saved, last)
			s = open(t, dir, last)
			for key := range model {
				model[key] = slices.DeleteFunc(model[key], func(ledger uint32) bool { return ledger > saved })
			}
		}
		if key := byte(random.IntN(21)); !slices.Equal(ledgersOf(s, key), model[key]) || s.Err() != nil {
			t.Fatalf("after ledger %d, key %d has %v, want %v: %v", s.Through, key, ledgersOf(s, key), model[key], s.Err())
		}
	}
}

func TestAKillAfterAClearLeavesNoFalseMemory(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 0)
	s.From, s.Through = 1, 100
	s.Log("a").Put(s.KeyOf(1), 100, []byte("1 100"))
	if err := s.Save(); err != nil {
		t.Fatal(err)
	}
	s.Clear()
	s.Log("a").Put(s.KeyOf(1), 200, []byte("1 200"))
	s.Log("a").flush()
	if reopened := open(t, dir, 100); reopened.Through != 0 {
		t.Errorf("it claims ledgers through %d", reopened.Through)
	}
}

func TestTheSampleOpensAndAnyDamageToItEmptiesIt(t *testing.T) {
	const sample = "testdata/version1"
	openCopy := func(change func(dir string)) *Store {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(sample)); err != nil {
			t.Fatal(err)
		}
		change(dir)
		return open(t, dir, 100)
	}
	if s := openCopy(func(string) {}); s.From != 5 || s.Through != 9 || s.Lineage != "ours" || !slices.Equal(ledgersOf(s, 1), []uint32{5, 8}) {
		t.Errorf("it opens as %+v", s)
	}
	for _, name := range []string{stateName, "a.log"} {
		whole, _ := os.ReadFile(filepath.Join(sample, name))
		for at := 0; at < len(whole); at += 7 {
			changed := slices.Clone(whole)
			changed[at] ^= 1
			for _, content := range [][]byte{changed, whole[:at]} {
				if s := openCopy(func(dir string) { _ = os.WriteFile(filepath.Join(dir, name), content, fileMode) }); s.From != 0 || len(ledgersOf(s, 1)) > 0 {
					t.Errorf("damage at byte %d of %s goes unnoticed", at, name)
				}
			}
		}
	}
}
