//go:build slow && unix

package operator

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

// withManifest serves a folder, but answers the first request with an older manifest.
func withManifest(t *testing.T, folder string, older []byte) string {
	var asked atomic.Bool
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Swap(true) {
			http.FileServer(http.Dir(folder)).ServeHTTP(w, r)
		} else {
			_, _ = w.Write(older)
		}
	}))
}

func testAnOlderManifest(t *testing.T, built programs) {
	s := newSite(t, built, 14_000)
	s.index()
	// The steps add small packs, join some, join all into a full one, and start the next.
	for _, step := range [][]int{{300, 100, 1}, {70}, {300}, {2000}, {1}} {
		older, paid := s.manifest(), len(s.Payments)
		s.grow(step...)
		for _, afterGrace := range []bool{false, true} {
			if afterGrace {
				s.sweep()
			}
			for _, wallet := range built {
				s.wantScan(wallet, withManifest(t, s.folder, older), paid)
			}
		}
	}
	for _, lost := range []string{s.packFiles()[0], filepath.Join(s.folder, "manifest.json")} {
		check(t, os.Remove(lost))
		s.index("--repair")
		for _, wallet := range built {
			s.wantScan(wallet, s.folder, len(s.Payments))
		}
	}
}

func testALargeLedger(t *testing.T, built programs) {
	s := newSite(t, built, 20)
	large, paid := s.Chain.Advance(1), len(s.Payments)
	decoy := devnet.LatestSender.Pay(devnet.DemoRecipient(1), 0).At(devnet.Position{Ledger: large})
	events := make([]devnet.Event, 195_000)
	for i := range events {
		events[i] = decoy
		events[i].Tx = uint32(i + 1)
	}
	s.Chain.Add(events...)
	s.CloseLedger(3, 1)
	index := exec.Command(built[0], "index", "--engine=native", "--contract", devnet.Contract, "--rpc", s.rpc, "--out", s.folder)
	if said, _ := index.CombinedOutput(); index.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), fmt.Sprintf("ledger %d is left out", large)) {
		t.Fatalf("%v: %s", index.ProcessState, said)
	}
	s.grow(1)
	s.wantScan(built[0], s.folder, len(s.Payments), "--rpc", s.rpc)
	for _, wallet := range built {
		s.wantScan(wallet, s.folder, paid, "--to", fmt.Sprint(large-1))
	}
}

// The job's own arguments are run, with no cluster.
func testTheJob(t *testing.T, built programs) {
	s, lake, data := newSite(t, built, 200), t.TempDir(), t.TempDir()
	check(t, (&devlake.Lake{Chain: s.Chain, LedgersPerBatch: 8}).WriteFolder(lake))
	job, err := os.ReadFile(filepath.Join(shareddata.Checkout(t), "deploy", "index-job.yaml"))
	check(t, err)
	var completions int
	_, err = fmt.Sscan(regexp.MustCompile(`completions: (\d+)`).FindStringSubmatch(string(job))[1], &completions)
	check(t, err)
	merge := exec.Command(built[0], "index", "--out", s.folder, "--merge")
	for i := range completions {
		values := strings.NewReplacer("CONTRACT", devnet.Contract, "LAKE", lake, "FROM", fmt.Sprint(s.Chain.Oldest()), "TO", fmt.Sprint(s.Chain.Latest()), "$(SHARD)", fmt.Sprint(i), "/data", data)
		pod := exec.Command(built[0])
		for _, arg := range regexp.MustCompile(`(?m)^ +- (index|--\S+)$`).FindAllStringSubmatch(string(job), -1) {
			pod.Args = append(pod.Args, values.Replace(arg[1]))
		}
		run(t, pod)
		merge.Args = append(merge.Args, values.Replace("/data/part-$(SHARD)"))
	}
	run(t, merge)
	for _, wallet := range built {
		s.wantScan(wallet, s.folder, len(s.Payments))
	}
}
