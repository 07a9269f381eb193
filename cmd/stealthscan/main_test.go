package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	got := stealthscan("demo").expect(t, exitOK, "synthetic", "pipelined", "sequential", "Both found every payment, on the wasm engine")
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
		if got := stealthscan(strings.Fields(line)...).expect(t, exitOK); !strings.Contains(got.stdout, want) {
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
		stealthscan(strings.Fields(line)...).expect(t, exitBadInput, want)
	}
	w := newWorld(t)
	for _, flag := range []string{"--concurrency=0", "--prefetch=-1", "--timeout=0", "--metrics=nowhere", "--network=moon", "--keys=" + t.TempDir()} {
		stealthscan(w.scan(flag)...).expect(t, exitBadInput)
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
			stealthscan(line...).expect(t, exitBadInput).without(t, secret[len(secret)-13:])
		}
	}
}

func TestBounds(t *testing.T) {
	at := func(text string) time.Time {
		parsed, err := time.Parse(time.DateTime, text)
		check(t, err)
		return parsed
	}
	for text, want := range map[string]bound{
		" 1,000,100":                {ledger: 1000100},
		"2026-03-31":                {0, at("2026-03-30 10:00:00"), at("2026-04-01 11:59:59")},
		"2026-3-31 09:30":           {0, at("2026-03-30 19:30:00"), at("2026-03-31 21:30:59")},
		"2026-03-31t09:30:05+02:00": {0, at("2026-03-31 07:30:05"), at("2026-03-31 07:30:05")},
	} {
		var got bound
		if err := got.set(text); err != nil || got.ledger != want.ledger || !got.earliest.Equal(want.earliest) || !got.latest.Equal(want.latest) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "-1", "1,5", "4294967297", "2026-02-30", "0001-01-01", "yesterday"} {
		if new(bound).set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzBound(f *testing.F) {
	f.Add("1_000")
	f.Add("2026-03-31T09:30Z")
	f.Fuzz(func(t *testing.T, text string) {
		var b bound
		if b.set(text) == nil && (b.ledger != 0) == (b.earliest.Unix() > 0 && !b.latest.Before(b.earliest)) {
			t.Errorf("got %v", b)
		}
	})
}

func FuzzParseHeader(f *testing.F) {
	f.Add("Authorization: Bearer a:b")
	f.Add("A: b\r\nC: d")
	f.Fuzz(func(t *testing.T, line string) {
		if name, value, err := parseHeader(line); err == nil && (strings.ContainsAny(name, " :") || strings.ContainsAny(name+value, "\r\n\x00")) {
			t.Errorf("got %q: %q", name, value)
		}
	})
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
