//go:build slow && linux

package slowlink

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stealthscan/stealthscan/internal/installed"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

// jsSite is a folder with scan.js and a fresh build of the JavaScript package, so that no stale js/dist is tested.
type jsSite struct {
	folder   string
	once     sync.Once
	buildErr error
}

func (s *jsSite) build(checkout, compiler string) error {
	output, err := exec.Command(compiler, "-p", filepath.Join(checkout, "js"), "--outDir", filepath.Join(s.folder, "js", "dist")).CombinedOutput()
	if err != nil {
		return fmt.Errorf("building the JavaScript package: %w: %s", err, output)
	}
	for name, from := range map[string]string{"package.json": "package.json", "wasm": "wasm", "scan.js": "internal/slowlink/scan.js"} {
		if err := os.Symlink(filepath.Join(checkout, from), filepath.Join(s.folder, name)); err != nil {
			return err
		}
	}
	return nil
}

// run has a process run scan.js. The process takes its job from, and reports to, a server that is off the slow link.
func (s *jsSite) run(ctx context.Context, t *testing.T, j job, command func(url string) *exec.Cmd) outcome {
	checkout := shareddata.Checkout(t)
	compiler := installed.Program(t, filepath.Join(checkout, "node_modules", ".bin", "tsc"))
	s.once.Do(func() { s.buildErr = s.build(checkout, compiler) })
	check(t, s.buildErr)

	outcomes, routes := make(chan outcome, 1), http.NewServeMux()
	routes.Handle("GET /", http.FileServer(http.Dir(s.folder)))
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><script type="module" src="/scan.js"></script>`)
	})
	routes.HandleFunc("GET /job", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(j) })
	routes.HandleFunc("POST /match", func(http.ResponseWriter, *http.Request) { j.onMatch() })
	routes.HandleFunc("POST /checkpoint", func(http.ResponseWriter, *http.Request) { j.onCheckpoint() })
	routes.HandleFunc("POST /outcome", func(_ http.ResponseWriter, r *http.Request) {
		var out outcome
		if err := json.NewDecoder(r.Body).Decode(&out); err != nil {
			out.Message = "unreadable outcome: " + err.Error()
		}
		outcomes <- out
	})

	select {
	case <-startProcess(t, command(serve(t, routes))):
	case <-ctx.Done():
	case out := <-outcomes:
		return out
	}
	// A process that reports and exits makes both ready at once.
	if len(outcomes) == 0 {
		t.Fatal("the scan did not report how it ended")
	}
	return <-outcomes
}
