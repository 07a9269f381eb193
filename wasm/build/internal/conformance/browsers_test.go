//go:build slow && !wasm

package conformance

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/internal/installed"
)

func TestFusedLadderInChromium(t *testing.T) {
	runInBrowser(t, cmp.Or(os.Getenv("CHROMIUM"), "chromium"), func(profile string) []string {
		return []string{"--no-sandbox", "--no-first-run", "--disable-gpu", "--disable-background-networking",
			"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile}
	})
}

func TestFusedLadderInFirefox(t *testing.T) {
	runInBrowser(t, cmp.Or(os.Getenv("FIREFOX"), "firefox-esr"), func(profile string) []string {
		const settings = `user_pref("network.dns.disabled", true); user_pref("dom.max_script_run_time", 0);`
		if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		return []string{"--no-remote", "--profile", profile}
	})
}

var passedOnFusedLadders = regexp.MustCompile(`\nPASS\nexit status 0, after \d{4,} fused ladders$`)

func runInBrowser(t *testing.T, program string, arguments func(profile string) []string) {
	program = installed.Program(t, program)
	files := map[string][]byte{
		"/":             []byte(`<!doctype html><script type="module" src="page.js"></script>`),
		"/page.js":      must(os.ReadFile("testdata/page.js")),
		"/tests.wasm":   must(suiteWithKernels()),
		"/vectors.json": vectorsText(t),
	}
	report := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			report <- string(must(io.ReadAll(r.Body)))
		}
		http.ServeContent(w, r, r.URL.Path, time.Time{}, strings.NewReader(string(files[r.URL.Path])))
	}))
	defer server.Close()

	// Not t.TempDir, which would fail the test if a child of the browser wrote there while it ends.
	profile := must(os.MkdirTemp("", "profile"))
	defer os.RemoveAll(profile)
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	defer stop()
	browser := exec.CommandContext(ctx, program, append(arguments(profile), "--headless", server.URL)...)
	browser.Cancel, browser.WaitDelay = func() error { return browser.Process.Signal(os.Interrupt) }, 5*time.Second
	var err error
	ended := make(chan struct{})
	go func() {
		err = browser.Run()
		close(ended)
	}()
	select {
	case <-ended:
		t.Fatalf("%s ended without a report: %v", program, err)
	case output := <-report:
		stop()
		<-ended
		if strings.HasSuffix(output, "multiply-add is not fused") {
			t.Skip("skipped: this processor has no fused multiply-add")
		}
		if t.Log(output); !passedOnFusedLadders.MatchString(output) || strings.Contains(output, "--- SKIP") {
			t.Fail()
		}
	}
}
