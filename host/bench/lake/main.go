//go:build unix

// Command lake measures scans and indexes of a ledger lake, beside Stellar's BufferedStorageBackend.
// It is a module of its own, since that backend brings in the cloud SDKs.
//
//	cd host/bench/lake && go run .
//
// The server and each contender run in separate processes. A contender's time and
// memory are those of its whole process, and it must find all that was planted.
package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/devnet/closemeta"
)

var (
	ledgers       = flag.Uint("ledgers", 8000, "ledgers in a full run")
	batch         = flag.Uint("batch", 1, "ledgers in an object")
	announcements = flag.Int("announcements", 800, "announcements in a full run")
	latency       = flag.Duration("latency", 200*time.Millisecond, "the least time that a read takes")
	jitter        = flag.Duration("jitter", 500*time.Millisecond, "the most that is added to it at random")
	runs          = flag.Int("runs", 1, "runs of each contender: the median rate and the highest memory are shown")
	flood         = flag.Bool("flood", false, "also announce 1,000 accounts that are paid in every ledger")
	only          = flag.String("only", "", "run the contenders whose names match this regular expression")
)

const (
	firstLedger = 1_024_000
	// childVariable marks a process that this one started, and holds its role.
	childVariable = "LAKE_BENCH_ROLE"
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	var err error
	switch role := os.Getenv(childVariable); role {
	case "":
		err = compare()
	case "server":
		err = serve()
	default:
		err = runPeer(role, flag.Args())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() (*devnet.Chain, []devnet.Payment) {
	// The chain runs on to the end of the last object.
	objects := (*ledgers + *batch - 1) / *batch
	chain, payments := devnet.Generate(devnet.Spec{
		Config:        devnet.Config{Oldest: firstLedger, Latest: uint32(firstLedger + (objects+1)**batch)},
		Announcements: *announcements,
		Payments:      min(100, *announcements/2),
		Scheme1Share:  0.5,
	})
	if *flood {
		const busyAccounts, firstFreeTransaction = 1000, 100
		for i, key := range closemeta.BusyAccounts(chain.Passphrase())[:busyAccounts] {
			announcement := devnet.Announcement{Scheme: 1, StealthKey: key, Metadata: []byte{0}}
			chain.Add(announcement.At(devnet.Position{Ledger: firstLedger, Tx: uint32(firstFreeTransaction + i)}))
		}
	}
	return chain, payments
}

// contender is a command that prints a line for each find.
type contender struct {
	name string
	// inFlight shortens the run of a contender that is bound to be slow. Zero means a full run.
	inFlight uint
	command  func(last uint32) *exec.Cmd
	check    func(last uint32, lines []string) error
}

func compare() error {
	selected, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "lake-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	url, stop, err := startServer()
	if err != nil {
		return err
	}
	defer stop()

	chain, payments := generate()
	ours, err := ourContenders(folder, url, payments)
	if err != nil {
		return err
	}
	fmt.Printf("Pubnet-sized ledgers, %d an object, %v to %v a read. %d announcements in %d ledgers. %d cores, shared with the server.\n\n",
		*batch, *latency, *latency+*jitter, *announcements, *ledgers, runtime.NumCPU())
	fmt.Println("| contender | ledgers | ledgers a second | CPU a ledger | peak memory |\n| --- | --- | --- | --- | --- |")
	for _, c := range append(ours, peerContenders(url, chain)...) {
		if !selected.MatchString(c.name) {
			continue
		}
		if err := c.report(); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func ourContenders(folder, url string, payments []devnet.Payment) ([]contender, error) {
	program := filepath.Join(folder, "stealthscan")
	keys := filepath.Join(folder, "keys.json")
	build := exec.Command("go", "build", "-o", program, "./cmd/stealthscan")
	build.Dir = "../../.."
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the command, which works only from host/bench/lake: %w\n%s", err, output)
	}
	key, _ := json.Marshal(devnet.DemoRecipient(0))
	if err := os.WriteFile(keys, key, 0o600); err != nil {
		return nil, err
	}
	scan := func(name string, inFlight uint, flags ...string) contender {
		command := func(last uint32) *exec.Cmd {
			args := []string{
				"scan", "--json", "--keys", keys, "--contract", devnet.Contract, "--lake", url + "/" + bucket,
				"--from", strconv.Itoa(firstLedger), "--to", fmt.Sprint(last),
			}
			return exec.Command(program, append(args, flags...)...)
		}
		check := func(last uint32, lines []string) error { return checkPayments(payments, last, lines) }
		return contender{name: name, inFlight: inFlight, command: command, check: check}
	}
	all := []contender{scan("stealthscan, default", 0), scan("stealthscan --engine native", 0, "--engine", "native")}
	for _, depth := range []uint{10, 64, 128, 256, 512, 1024} {
		all = append(all, scan(fmt.Sprint("stealthscan --prefetch ", depth), depth, "--prefetch", fmt.Sprint(depth)))
	}
	all = append(all, indexer(program, folder, url))
	// The first scan on a machine compiles the module, and later ones find it cached.
	_, err := all[0].run(1)
	return all, err
}

// indexer starts afresh each time. It must publish every ledger, with a file of transfers among them.
func indexer(program, folder, url string) contender {
	var out string
	command := func(last uint32) *exec.Cmd {
		out, _ = os.MkdirTemp(folder, "packs") // With no folder, the command says so.
		return exec.Command(program, "index", "--transfers", "--contract", devnet.Contract, "--lake", url+"/"+bucket,
			"--from", strconv.Itoa(firstLedger), "--to", fmt.Sprint(last), "--out", out)
	}
	check := func(last uint32, _ []string) error {
		manifest, err := os.ReadFile(filepath.Join(out, "transfers", "manifest.json"))
		isWhole := bytes.Contains(manifest, fmt.Append(nil, `"to":`, last)) && bytes.Contains(manifest, []byte(`"bytes"`))
		if err == nil && !isWhole {
			err = fmt.Errorf("its transfers are not whole: %s", manifest)
		}
		return err
	}
	return contender{name: "stealthscan index --transfers", command: command, check: check}
}

func checkPayments(payments []devnet.Payment, last uint32, lines []string) error {
	var found, planted []string
	for _, line := range lines {
		var match devnet.Payment
		if err := json.Unmarshal([]byte(line), &match); err != nil {
			return err
		}
		found = append(found, match.ID+match.TxHash)
	}
	for _, payment := range payments {
		if payment.Ledger <= last {
			planted = append(planted, payment.ID+payment.TxHash)
		}
	}
	if !slices.Equal(found, planted) {
		return fmt.Errorf("its %d matches are not the %d planted payments", len(found), len(planted))
	}
	return nil
}

func (c contender) report() error {
	count := *ledgers
	if c.inFlight > 0 {
		// Forty rounds of reads make the start and the end count for little.
		count = min(count, 40*c.inFlight**batch)
	}
	var results []result
	var peak int64
	for range max(*runs, 1) {
		r, err := c.run(count)
		if err != nil {
			return err
		}
		results = append(results, r)
		peak = max(peak, r.peakBytes)
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.elapsed, b.elapsed) })
	median := results[len(results)/2]
	fmt.Printf("| %s | %d | %.0f | %.2f ms | %d MB |\n",
		c.name, count, float64(count)/median.elapsed.Seconds(), 1000*median.cpu.Seconds()/float64(count), peak/1e6)
	return nil
}

type result struct {
	elapsed, cpu time.Duration
	peakBytes    int64
}

func (c contender) run(count uint) (result, error) {
	last := uint32(firstLedger + count - 1)
	command := c.command(last)
	var stdout, stderr bytes.Buffer
	command.Stdout = &stdout
	command.Stderr = &stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		return result{}, fmt.Errorf("%w\n%s", err, &stderr)
	}
	state := command.ProcessState
	r := result{
		elapsed:   time.Since(began),
		cpu:       state.UserTime() + state.SystemTime(),
		peakBytes: state.SysUsage().(*syscall.Rusage).Maxrss,
	}
	// Only macOS counts the peak in bytes.
	if runtime.GOOS != "darwin" {
		r.peakBytes *= 1024
	}
	return r, c.check(last, slices.Collect(strings.Lines(stdout.String())))
}

// child runs this program again, with the same flags and nothing of its environment.
func child(role string, args ...string) *exec.Cmd {
	self, _ := os.Executable()
	command := exec.Command(self, slices.Concat(os.Args[1:], args)...)
	command.Env = []string{childVariable + "=" + role}
	return command
}

func startServer() (url string, stop func(), err error) {
	server := child("server")
	server.Stderr = os.Stderr
	stdin, err := server.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	stdout, err := server.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := server.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		stdin.Close()
		_ = server.Wait()
	}
	firstLine, err := bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(firstLine), stop, err
}
