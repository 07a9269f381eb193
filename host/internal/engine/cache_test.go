package engine

import (
	"bytes"
	"os"
	"testing"
)

// A module with one function, since the race detector slows wazero's compiler tenfold.
var tinyModule = []byte("\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x0a\x04\x01\x02\x00\x0b")

func TestADamagedCacheIsRepaired(t *testing.T) {
	dir := t.TempDir()
	run := func() (path string, entry []byte, info os.FileInfo) {
		c := &compiled{cacheDir: dir}
		if err := c.compileCached(tinyModule); err != nil {
			t.Fatal(err)
		}
		c.free()
		paths := cacheFor(dir, tinyModule).entries()
		if len(paths) != 1 {
			t.Fatalf("the entries are %q", paths)
		}
		entry, _ = os.ReadFile(paths[0])
		info, _ = os.Stat(paths[0])
		return paths[0], entry, info
	}
	path, sound, first := run()
	if _, _, second := run(); !os.SameFile(first, second) || !first.ModTime().Equal(second.ModTime()) {
		t.Error("a sound entry was written again")
	}
	damages := [][]byte{nil, sound[:len(sound)/2]}
	for at := 0; at < len(sound); at += 7 {
		damages = append(damages, bytes.Clone(sound))
		damages[len(damages)-1][at] ^= 0x40
	}
	for i, damaged := range damages {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, entry, _ := run(); !bytes.Equal(entry, sound) {
			t.Errorf("damage %d was not repaired", i)
		}
	}
}
