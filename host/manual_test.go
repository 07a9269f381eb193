package host_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

func readFromCheckout(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(shareddata.Checkout(t), name))
	noError(t, err)
	return string(data)
}

func TestTheManualsInboxIsTheExampleThatRuns(t *testing.T) {
	shown := regexp.MustCompile("(?s)```go\n(func listPayments.*?)```").FindStringSubmatch(readFromCheckout(t, "docs/go-api.md"))
	if shown == nil || !strings.Contains(readFromCheckout(t, "host/inbox_example_test.go"), shown[1]) {
		t.Fatal("listPayments differs between docs/go-api.md and inbox_example_test.go")
	}
}

func TestTheManualsProgramRunsInAModuleOfItsOwn(t *testing.T) {
	t.Parallel()
	const module = "github.com/stealthscan/stealthscan"
	checkout, dir := shareddata.Checkout(t), t.TempDir()
	read := func(name string) string { return readFromCheckout(t, name) }
	// It starts from our requirements, so that it needs no download.
	for name, text := range map[string]string{
		"main.go": regexp.MustCompile("(?s)```go\n(package main.*?)```").FindStringSubmatch(read("docs/go-api.md"))[1],
		"go.mod":  strings.Replace(read("go.mod"), module, "wallet", 1) + "require " + module + " v0.0.0\nreplace " + module + " => \"" + filepath.ToSlash(checkout) + "\"\n",
		"go.sum":  read("go.sum"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	chain, payments := devnet.Generate(devnet.Spec{Announcements: 100, Payments: 2})
	run := exec.Command("go", "run", ".")
	run.Dir, run.Stderr = dir, os.Stderr
	run.Env = append(os.Environ(), "GOWORK=off", "GOPROXY=off", "META_ADDRESS="+alice.MetaAddress, "VIEWING_KEY="+alice.ViewingKey,
		"RPC_URL="+serve(t, &devnet.Server{Chain: chain}), "CONTRACT="+devnet.Contract)
	if printed, err := run.Output(); err != nil || string(printed) != payments[0].StealthAddress+"\n"+payments[1].StealthAddress+"\n" {
		t.Fatalf("%s: %v", printed, err)
	}
}
