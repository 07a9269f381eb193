//go:build slow && unix

package operator

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

var releases = []string{"bc44226", "db39217"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, output)
	}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// programs are the paths of the command's builds. The first is today's.
type programs []string

func build(t *testing.T) programs {
	checkout := shareddata.Checkout(t)
	sources := []string{checkout}
	for _, release := range releases {
		if exec.Command("git", "-C", checkout, "cat-file", "-e", release).Run() != nil {
			t.Logf("this clone lacks release %s, so its wallet is not tried", release)
			continue
		}
		sources = append(sources, t.TempDir())
		run(t, exec.Command("sh", "-c", `git -C "$0" archive "$1" | tar -x -C "$2"`, checkout, release, sources[len(sources)-1]))
	}
	var built programs
	for _, source := range sources {
		built = append(built, filepath.Join(t.TempDir(), "stealthscan"))
		// With -trimpath, the build cache serves a copy in a new folder.
		run(t, exec.Command("go", "build", "-C", source, "-trimpath", "-buildvcs=false", "-o", built[len(built)-1], "./cmd/stealthscan"))
	}
	return built
}

// site is a chain, and the folder that an operator indexes it into.
type site struct {
	*devnet.Generator
	programs
	t           *testing.T
	rpc, folder string
}

func newSite(t *testing.T, built programs, announcements int) *site {
	chain := devnet.NewGenerator(devnet.Spec{Ledgers: 1000, Announcements: announcements, Payments: 9, Senders: []devnet.Sender{devnet.LatestSender}})
	return &site{chain, built, t, serve(t, &devnet.Server{Chain: chain.Chain}), t.TempDir()}
}

func (s *site) index(more ...string) {
	s.t.Helper()
	run(s.t, exec.Command(s.programs[0], append([]string{"index", "--engine=native", "--contract", devnet.Contract, "--rpc", s.rpc, "--out", s.folder}, more...)...))
}

// grow closes and indexes a ledger for each count of announcements, of which one is a payment.
func (s *site) grow(counts ...int) {
	for _, count := range counts {
		s.CloseLedger(count, 1)
		s.index()
	}
}

func (s *site) manifest() []byte {
	data, err := os.ReadFile(filepath.Join(s.folder, "manifest.json"))
	check(s.t, err)
	return data
}

func (s *site) packFiles() []string {
	paths, _ := filepath.Glob(filepath.Join(s.folder, "*.pack"))
	return paths
}

// sweep does what index does five minutes later.
func (s *site) sweep() {
	for _, path := range s.packFiles() {
		if checksum := path[len(path)-21 : len(path)-5]; !strings.Contains(string(s.manifest()), checksum) {
			check(s.t, os.Remove(path))
		}
	}
}

// wantScan has a wallet scan some packs, and checks that it finds the first payments, and at least so many. It is safe for concurrent use.
func (s *site) wantScan(wallet, packs string, least int, more ...string) {
	s.t.Helper()
	keys, _ := json.Marshal(devnet.DemoRecipient(0))
	scan := exec.Command(wallet, append([]string{"scan", "--engine=native", "--json", "--tags=public", "--keys=-", "--contract", devnet.Contract, "--packs", packs}, more...)...)
	var said strings.Builder
	scan.Stdin, scan.Stderr = strings.NewReader(string(keys)), &said
	printed, err := scan.Output()
	lines := slices.Collect(strings.Lines(string(printed)))
	if err != nil || len(lines) < least || len(lines) > len(s.Payments) {
		s.t.Errorf("wallet %d found %d payments, want %d: %v: %s", slices.Index(s.programs, wallet), len(lines), least, err, &said)
		return
	}
	for i, line := range lines {
		if want := s.Payments[i]; !strings.Contains(line, want.ID) || !strings.Contains(line, want.StealthAddress) {
			s.t.Errorf("payment %d is %s", i, line)
		}
	}
}

func TestOperating(t *testing.T) {
	built := build(t)
	for name, test := range map[string]func(*testing.T, programs){
		"an older manifest": testAnOlderManifest,
		"a large ledger":    testALargeLedger,
		"the job":           testTheJob,
		"a bucket":          testABucket,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, built)
		})
	}
}
