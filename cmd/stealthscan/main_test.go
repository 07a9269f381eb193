package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	got := stealthscan("demo").expect(t, exit.OK, "synthetic", "pipelined", "sequential", "Both found every payment, on the wasm engine")
	if !regexp.MustCompile(`^(G[A-Z2-7]{55}\n){9}$`).MatchString(got.stdout) {
		t.Errorf("stdout is %q", got.stdout)
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"": "Available Commands", "--version": "stealthscan version ", "scan --help": "--follow",
		"completion bash": "__start_stealthscan", "__complete scan --tags l": "legacy",
	} {
		if got := stealthscan(strings.Fields(line)...).expect(t, exit.OK); !strings.Contains(got.stdout, want) {
			t.Errorf("%q printed %q", line, got.stdout)
		}
	}
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"sacn":                            "did you mean scan",
		"scan":                            "--keys is missing",
		"scan --keys k":                   "nothing to scan",
		"scan --keys k --packs p":         "--contract is missing",
		"scan --folow":                    "unknown flag --folow",
		"scan -json":                      "two dashes",
		"scan --to":                       "needs a value",
		"scan --header A:b":               "after the --rpc",
		"scan --lake a --lake b":          "one lake",
		"scan --state=":                   "empty",
		"scan --rpc=":                     "empty",
		"scan --from 01/02/2026":          "year-month-day",
		"scan --timeout 30":               "such as 30s",
		"scan --tags all":                 "one of auto, public",
		"address":                         "meta-address",
		"address st:xlm:00":               "meta-address",
		"keys --passphrase-file p":        "needs --encrypt",
		"devnet --faults cutt":            "unknown fault",
		"devnet --fault-rate 2":           "from 0 to 1",
		"devnet --announcements 1":        "--payments",
		"devnet --announcements 99999999": "memory",
		"completion shell":                "unknown command",
	} {
		stealthscan(strings.Fields(line)...).expect(t, exit.BadInput, want)
	}
	w := newWorld(t)
	for _, flag := range []string{"--concurrency=0", "--prefetch=-1", "--timeout=0", "--metrics=nowhere", "--network=moon", "--keys=" + t.TempDir()} {
		stealthscan(w.scan(flag)...).expect(t, exit.BadInput)
	}
}

func TestASecretInTheWrongPlaceIsNotRepeated(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, secret := range []string{testSecret, demoKey.ViewingKey, demoSignature, w.url + "/v1/topsecret?key=topsecret"} {
		lines := [][]string{{secret}, {"--" + secret}, {"-" + secret}, {"keys", secret}, {"address", secret}, {"completion", secret}, {"completion", "bash", secret}, w.scan(secret)}
		for _, flag := range strings.Fields("keys contract header network from tags concurrency timeout json metrics misspelt") {
			lines = append(lines, w.scan("--"+flag+"="+secret))
		}
		for _, line := range lines {
			stealthscan(line...).expect(t, exit.BadInput).without(t, secret[len(secret)-13:])
		}
	}
}

func TestTheManualNamesEveryFlag(t *testing.T) {
	docs := filepath.Join(shareddata.Checkout(t), "docs")
	var manual string
	for _, page := range []string{"command-line.md", "merchant.md", "packs.md", "devnet.md"} {
		manual += readFile(filepath.Join(docs, page))
	}
	for _, command := range newRootCommand(&console.Console{}).Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(manual, "`--"+flag.Name) {
				t.Errorf("%s --%s is not in the manual", command.Name(), flag.Name)
			}
		})
	}
}
