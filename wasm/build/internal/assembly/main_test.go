package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheCommittedFilesAreCurrent(t *testing.T) {
	for name, generate := range files {
		if committed, err := os.ReadFile(filepath.Join("../../../internal/kernel/avx2", name)); string(committed) != generate() {
			t.Errorf("%s is stale (%v): run go generate ./wasm/internal/kernel/avx2", name, err)
		}
	}
}
