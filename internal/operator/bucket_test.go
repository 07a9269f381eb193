//go:build slow && unix

package operator

import (
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stealthscan/stealthscan/internal/installed"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

func testABucket(t *testing.T, built programs) {
	s, root := newSite(t, built, 15_000), t.TempDir()
	check(t, os.Mkdir(filepath.Join(root, "bucket"), 0o755))
	s3 := installed.ServeS3(t, root)
	scanBucket := func(least int) {
		for _, wallet := range built {
			s.wantScan(wallet, s3.String()+"/bucket/packs", least)
		}
	}

	// The uploads pass through a proxy, so that wallets scan after each one.
	var mu sync.Mutex
	var changes []string
	published := 0
	endpoint := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		httputil.NewSingleHostReverseProxy(s3).ServeHTTP(w, r)
		mu.Lock()
		defer mu.Unlock()
		if ext := path.Ext(r.URL.Path); ext != "" && (r.Method == http.MethodPut || r.Method == http.MethodDelete) {
			if changes = append(changes, strings.TrimSpace(r.Method+" "+ext+" "+r.Header.Get("Cache-Control"))); published > 0 {
				scanBucket(published)
			}
		}
	}))
	publisher := func() *exec.Cmd {
		script := exec.Command(filepath.Join(shareddata.Checkout(t), "deploy", "publish.sh"), s.folder, "cloud:bucket/packs")
		// With no other environment, rclone knows of no server but this one, and looks for no credentials.
		script.Env = []string{
			"PATH=" + filepath.Dir(built[0]) + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "RCLONE_CONFIG=" + os.DevNull,
			"RCLONE_CONFIG_CLOUD_TYPE=s3", "RCLONE_CONFIG_CLOUD_PROVIDER=Rclone", "RCLONE_CONFIG_CLOUD_ENV_AUTH=false", "RCLONE_CONFIG_CLOUD_ENDPOINT=" + endpoint,
		}
		return script
	}
	publish := func(want ...string) {
		t.Helper()
		run(t, publisher())
		mu.Lock()
		defer mu.Unlock()
		if got := slices.Compact(changes); !slices.Equal(got, want) {
			t.Errorf("the bucket got %q", got)
		}
		changes, published = nil, len(s.Payments)
		scanBucket(published)
	}
	const pack, manifest = "PUT .pack public, max-age=31536000, immutable", "PUT .json no-cache"
	s.index()
	s.grow(100)
	publish(pack, manifest)
	publish()

	// The packs that the bucket's manifest names are joined and removed before the next upload.
	s.grow(1500, 1)
	s.sweep()
	publish(pack, manifest, "DELETE .pack")
	if uploaded, _ := os.ReadDir(filepath.Join(root, "bucket", "packs")); len(uploaded) != len(s.packFiles())+1 {
		t.Errorf("the bucket has %v", uploaded)
	}

	// Every release still reads the packs once they have transfers beside them.
	s.index("--transfers", "--from", "1000000")
	publish(pack, manifest)
	if said, err := exec.Command(built[0], "verify", "--packs", s3.String()+"/bucket/packs").CombinedOutput(); err != nil || !strings.Contains(string(said), "of transfers") {
		t.Errorf("the bucket's transfers give %v: %s", err, said)
	}

	whole := s.folder
	s.folder = t.TempDir()
	s.index("--from", "1000500")
	if said, err := publisher().CombinedOutput(); err == nil || !strings.Contains(string(said), "lacks") {
		t.Errorf("publishing less than the bucket has gives %v: %s", err, said)
	}
	s.folder = whole

	check(t, os.WriteFile(s.packFiles()[0], []byte("damaged"), 0o644))
	if said, err := publisher().CombinedOutput(); err == nil || !strings.Contains(string(said), filepath.Base(s.packFiles()[0])) {
		t.Errorf("publishing a damaged pack gives %v: %s", err, said)
	}
	scanBucket(len(s.Payments))
}
