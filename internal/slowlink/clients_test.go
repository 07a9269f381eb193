//go:build slow && linux

package slowlink

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/installed"
)

// job is a scan with default settings. Its JSON form is for scan.js.
type job struct {
	Keys      []host.Key `json:"keys"`
	Contracts []string   `json:"contracts"`
	RPC       []string   `json:"rpc,omitempty"`
	Packs     []string   `json:"packs,omitempty"`
	// StopAfter leaves the scan after this many matches, if it is not zero.
	StopAfter int `json:"stopAfter"`

	onMatch, onCheckpoint func()
}

// outcome is how a scan ended.
type outcome struct {
	MatchIDs []string
	Warnings []string
	Retries  int64
	// Code and Message are the failure's, or empty.
	Code    host.Code
	Message string
}

// client is one way to run a scan.
type client struct {
	name string
	// protocol is what it must speak to nginx.
	protocol string
	scan     func(ctx context.Context, t *testing.T, j job) outcome
}

// goClient keeps the scanner's own HTTP client, whose settings are under test. So the whole process trusts the certificate.
func goClient(t *testing.T, trusted certificate) client {
	t.Setenv("SSL_CERT_FILE", trusted.file)
	scanner, err := host.NewScanner(host.Config{})
	check(t, err)
	t.Cleanup(func() { scanner.Close() })
	return client{"go", "HTTP/2.0", func(ctx context.Context, _ *testing.T, j job) (out outcome) {
		for match, err := range scanner.Scan(ctx, host.Options{
			Keys: j.Keys, Contracts: j.Contracts, RPC: j.RPC, Packs: j.Packs,
			OnCheckpoint: func(string) error { j.onCheckpoint(); return nil },
			OnProgress:   func(progress host.Progress) { out.Retries = progress.Retries },
			OnWarning:    func(message string) { out.Warnings = append(out.Warnings, message) },
		}) {
			if err != nil {
				out.Message = err.Error()
				out.Code, _ = errors.AsType[host.Code](err)
				break
			}
			j.onMatch()
			out.MatchIDs = append(out.MatchIDs, match.ID)
			if len(out.MatchIDs) == j.StopAfter {
				break
			}
		}
		return out
	}}
}

// nodeClient speaks HTTP/1.1, since node:https has nothing newer.
func nodeClient(site *jsSite, trusted certificate) client {
	return client{"node", "HTTP/1.1", func(ctx context.Context, t *testing.T, j job) outcome {
		return site.run(ctx, t, j, func(url string) *exec.Cmd {
			command := exec.Command(installed.Program(t, "node"), "--preserve-symlinks-main", filepath.Join(site.folder, "scan.js"), url)
			command.Env = append(os.Environ(), "NODE_EXTRA_CA_CERTS="+trusted.file)
			return command
		})
	}}
}

func chromiumClient(site *jsSite, trusted certificate) client {
	return client{"chromium", "HTTP/2.0", func(ctx context.Context, t *testing.T, j job) outcome {
		program := installed.Program(t, cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "chromium-browser")
		return site.run(ctx, t, j, func(url string) *exec.Cmd {
			return exec.Command(program, "--headless", "--no-sandbox", "--no-first-run", "--disable-gpu", "--disable-extensions",
				"--disable-component-update", "--disable-background-networking", "--no-proxy-server",
				"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
				"--user-data-dir="+t.TempDir(), "--ignore-certificate-errors-spki-list="+trusted.keyHash, url)
		})
	}}
}
