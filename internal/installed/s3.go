package installed

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

var listeningAddress = regexp.MustCompile(`(127\.0\.0\.1:[1-9]\d*)\D`)

// ServeS3 has rclone serve the folders in root as buckets until the test ends, on a port that the system assigns.
func ServeS3(t testing.TB, root string, flags ...string) *url.URL {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	arguments := []string{"serve", "s3", root, "--addr", "127.0.0.1:0", "--config", "", "--log-file", log}
	server := exec.CommandContext(t.Context(), Program(t, "rclone"), append(arguments, flags...)...)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	var said []byte
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		said, _ = os.ReadFile(log)
		if found := listeningAddress.FindSubmatch(said); found != nil {
			return &url.URL{Scheme: "http", Host: string(found[1])}
		}
	}
	t.Fatalf("rclone did not start: %q", said)
	return nil
}
