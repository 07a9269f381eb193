package host_test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/packformat"
)

func TestVerifyRidesOutASitesFaults(t *testing.T) {
	t.Parallel()
	chain, _ := devnet.Generate(packSpec())
	files := folderServer(packsOf(t, chain, 0, 0))
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		var requests atomic.Int32
		site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch requests.Add(1) {
			case 1, 3:
				w.WriteHeader(http.StatusBadGateway)
			case 4:
				_, _ = w.Write([]byte("not the pack"))
			default:
				files.ServeHTTP(w, r)
			}
		}))
		wantVerified(t, scanner, site, rpcOf(t, chain), "[] [[1000 3999]] []")
	})
}

func TestVerifyFollowsAManifestThatIsReplaced(t *testing.T) {
	t.Parallel()
	chain, _ := devnet.Generate(packSpec())
	before := folderServer(packsOf(t, chain, 0, 1999))
	after := folderServer(packsOf(t, chain, 0, 0))
	var requests atomic.Int32
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			before.ServeHTTP(w, r)
		} else {
			after.ServeHTTP(w, r)
		}
	}))
	wantVerified(t, newScanner(t, host.EngineNative), site, rpcOf(t, chain), "[] [[1000 1999]] []")
}

func TestADamagedPackOfASiteIsNamedWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	scanner := newScanner(t, host.EngineNative)
	chain, _ := devnet.Generate(packSpec())
	dir, lastPack, _ := threePacks(t)
	noError(t, overwrite(lastPack))
	files := http.StripPrefix("/topsecret", folderServer(dir))
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "topsecret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	})) + "/topsecret"
	wantNamed := func(message string) {
		t.Helper()
		if !strings.Contains(message, filepath.Base(lastPack)) || strings.Contains(message, "topsecret") {
			t.Errorf("the message is %q", message)
		}
	}

	o := rpcOf(t, chain)
	o.Headers = map[string]http.Header{site: {"Authorization": {"topsecret"}}}
	v := wantVerified(t, scanner, site, o, "[3001] [[1000 1999] [2001 2999]] [[3001 3999]]")
	wantNamed(v.Findings[0].Message)
	if v.Files != 3 {
		t.Errorf("%d files were checked", v.Files)
	}

	warnings := ""
	asCopy := host.Options{Packs: []string{site}, Headers: o.Headers, OnWarning: func(message string) { warnings += message }}
	wantVerified(t, scanner, packsOf(t, chain, 0, 0), asCopy, "[] [[1000 1999] [2001 2999]] [[2000 2000] [3000 3999]]")
	wantNamed(warnings)
}

func TestVerifyNumbersASitesContractsAsItsOwn(t *testing.T) {
	t.Parallel()
	spec := packSpec()
	spec.Contracts = []string{devnet.Contract, devnet.ContractID("other")}
	chain, _ := devnet.Generate(spec)
	site := serve(t, folderServer(packsOf(t, chain, 0, 0, spec.Contracts...)))
	for _, contracts := range [][]string{nil, spec.Contracts, {spec.Contracts[1], spec.Contracts[0]}, spec.Contracts[:1], spec.Contracts[1:]} {
		o := rpcOf(t, chain)
		o.Contracts = contracts
		wantVerified(t, newScanner(t, host.EngineNative), site, o, "[] [[1000 3999]] []")
	}
}

func TestRepairRebuildsAPackWithAMalformedRow(t *testing.T) {
	t.Parallel()
	scanner := newScanner(t, host.EngineNative)
	chain, _ := devnet.Generate(packSpec())
	sound := packsOf(t, chain, 0, 0)
	dir := copyOf(t, sound)

	// The pack gets a reserved bit, and then both checksums are made right.
	manifest := manifestOf(t, dir)
	entry := &manifest.Entries[0]
	files := filesIn(t, dir)
	sums := func() []string {
		return []string{packformat.ChecksumText(entry.Checksum), packformat.ChecksumText(xxhash.Sum64(manifest.Checksummed()))}
	}
	oldSums := sums()
	pack := []byte(files[entry.Name()])
	noError(t, os.Remove(filepath.Join(dir, entry.Name())))
	pack[packformat.HeaderSize+packformat.FlagsAt] |= packformat.Reserved
	entry.Checksum = xxhash.Sum64(pack)
	newSums := sums()
	text := strings.NewReplacer(oldSums[0], newSums[0], oldSums[1], newSums[1]).Replace(files[packformat.ManifestName])
	noError(t, os.WriteFile(filepath.Join(dir, entry.Name()), pack, 0o644))
	noError(t, os.WriteFile(filepath.Join(dir, packformat.ManifestName), []byte(text), 0o644))
	wantVerified(t, scanner, dir, host.Options{}, "[1000] [] []")

	rebuilt, err := scanner.RepairPacks(t.Context(), dir, rpcOf(t, chain))
	// The malformed pack stays for its grace period.
	repaired := filesIn(t, dir)
	delete(repaired, entry.Name())
	if err != nil || !slices.Equal(rebuilt, []string{entry.Name()}) || !maps.Equal(repaired, filesIn(t, sound)) {
		t.Errorf("rebuilt %v: %v", rebuilt, err)
	}
}
