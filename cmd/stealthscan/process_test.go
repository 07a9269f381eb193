//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// process is the command, running for real. It is killed if it outlasts its test, or a minute.
type process struct {
	*exec.Cmd
	stdout     *bufio.Reader
	stderrPath string
}

// start runs the command with its output going to stdout, or if that is nil, to the test.
func start(t *testing.T, stdout *os.File, args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	self, err := os.Executable()
	check(t, err)
	p := &process{Cmd: exec.CommandContext(ctx, self, args...), stderrPath: filepath.Join(t.TempDir(), "stderr")}
	p.Env = append(os.Environ(), asCommandVariable+"=1", "GORACE=atexit_sleep_ms=0")
	stderr, err := os.Create(p.stderrPath)
	check(t, err)
	defer stderr.Close()
	p.Stderr, p.stdout = stderr, bufio.NewReader(strings.NewReader(""))
	if stdout != nil {
		p.Stdout = stdout
	} else {
		pipe, err := p.StdoutPipe()
		check(t, err)
		p.stdout.Reset(pipe)
	}
	check(t, p.Start())
	t.Cleanup(func() { cancel(); _ = p.Wait() })
	return p
}

func (p *process) lines(t *testing.T, count int) (text string) {
	t.Helper()
	for range count {
		line, err := p.stdout.ReadString('\n')
		if err != nil {
			t.Fatalf("%v after %q: %s", err, text, readFile(p.stderrPath))
		}
		text += line
	}
	return text
}

// wait returns the exit code and what has not been read yet.
func (p *process) wait() outcome {
	rest, _ := io.ReadAll(p.stdout)
	_ = p.Wait()
	return outcome{p.ProcessState.ExitCode(), string(rest), readFile(p.stderrPath)}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// together drops the matches that a later run repeated, and sorts the rest.
func together(stdouts ...string) outcome {
	lines := slices.Sorted(strings.Lines(strings.Join(stdouts, "")))
	return outcome{stdout: strings.Join(slices.Compact(lines), "")}
}

func TestKillLosesNoPayment(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.url = serve(t, &devnet.Server{Chain: w.Chain, PageLimit: 5, Latency: 40 * time.Millisecond})
	var printed []string
	for _, delay := range []time.Duration{0, 100 * time.Millisecond, 260 * time.Millisecond} {
		before := readFile(w.state)
		p := start(t, nil, w.scan("--state", w.state, "--concurrency", "1")...)
		eventually(t, "a checkpoint", func() bool { return readFile(w.state) != before })
		time.Sleep(delay)
		check(t, p.Process.Kill())
		printed = append(printed, p.wait().stdout)
	}
	last := stealthscan(w.scan("--state", w.state)...).expect(t, exit.OK).without(t, "in ledgers 1000000 ")
	together(append(printed, last.stdout)...).found(t, w.Payments)
}

func TestFollowUntilCtrlC(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var down atomic.Bool
	w.url = serve(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if down.Load() {
			rw.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		(&devnet.Server{Chain: w.Chain}).ServeHTTP(rw, r)
	})) + "/topsecret"
	p := start(t, nil, w.scan("--state", w.state, "--follow", "--metrics", "127.0.0.1:0", "--timeout", "1s")...)
	outcome{stdout: p.lines(t, len(w.Payments))}.found(t, w.Payments)
	stealthscan(w.scan("--state", w.state)...).expect(t, exit.BadInput, "another scan is using it")

	down.Store(true)
	eventually(t, "a warning", func() bool { return strings.Contains(readFile(p.stderrPath), "warning:") })
	later := w.CloseLedger(3, 1)
	down.Store(false)
	outcome{stdout: p.lines(t, 1)}.found(t, later)

	metrics := regexp.MustCompile(`http://\S+/metrics`).FindString(readFile(p.stderrPath))
	eventually(t, "the metrics", func() bool {
		text := outcome{stdout: get(t, metrics)}.expect(t, exit.OK).without(t, "topsecret").stdout
		return strings.Contains(text, "stealthscan_matches_total 19\n") && strings.Contains(text, "stealthscan_complete_ledger 1.12096e+06\n")
	})
	check(t, p.Process.Signal(os.Interrupt))
	p.wait().expect(t, exit.Interrupted, "Interrupted with ledgers 1000000 to 1120960 complete").without(t, "topsecret")
	stealthscan(w.scan("--state", w.state)...).expect(t, exit.OK, "Nothing new").found(t, nil)
}

func TestABrokenStdoutLosesNothing(t *testing.T) {
	t.Parallel()
	reader, closedPipe, err := os.Pipe()
	check(t, err)
	check(t, reader.Close())
	outputs := []*os.File{closedPipe}
	if fullDisk, err := os.OpenFile("/dev/full", os.O_WRONLY, 0); err == nil {
		outputs = append(outputs, fullDisk)
	}
	for _, stdout := range outputs {
		w := newWorld(t)
		scan := w.scan("--state", w.state, "--from", "1000001")
		start(t, stdout, scan...).wait().expect(t, exit.Failed, "cannot write to stdout")
		check(t, stdout.Close())
		stealthscan(scan...).expect(t, exit.OK).found(t, w.Payments[1:])
	}
}

func TestDevnetDescribesItsChain(t *testing.T) {
	t.Parallel()
	p := start(t, nil, "devnet", "--json", "--announcements=200", "--recipients=2", "--interval=0", "--faults=reorder,escape,gzip", "--fault-rate=1")
	var chain struct {
		RPC, KeyFile string
		Contracts    []string
		Payments     []devnet.Payment
	}
	check(t, json.Unmarshal([]byte(p.lines(t, 1)), &chain))
	stealthscan("scan", "--engine=native", "--json", "--keys", chain.KeyFile, "--contract", chain.Contracts[0], "--rpc", chain.RPC).
		expect(t, exit.OK, "Found 9 payments").found(t, chain.Payments)
	check(t, p.Process.Signal(os.Interrupt))
	if p.wait().expect(t, exit.Interrupted); readFile(chain.KeyFile) != "" {
		t.Error("the key file was left behind")
	}
}

func TestDevnetPrintsACommandThatFindsNewPayments(t *testing.T) {
	t.Parallel()
	server := start(t, nil, "devnet", "--announcements=20", "--payments=2", "--interval=50ms", "--senders=legacy")
	scan := start(t, nil, append(strings.Fields(server.lines(t, 1))[1:], "--engine=native", "--json", "--follow", "--tags=legacy")...)
	if newest := parseMatches(t, scan.lines(t, 4))[3]; newest.Ledger <= 1120959 {
		t.Errorf("the fourth payment is in ledger %d", newest.Ledger)
	}
	check(t, server.Process.Signal(os.Interrupt))
	server.wait().expect(t, exit.Interrupted, "synthetic", " pays G")
}

func get(t *testing.T, url string) string {
	reply, err := http.Get(url)
	check(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	check(t, err)
	return string(text)
}
