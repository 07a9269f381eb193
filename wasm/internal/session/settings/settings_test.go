package settings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
)

const (
	contract = "CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL"
	least    = `"sources":[{"kind":"rpc","label":"a"}],"contracts":["` + contract + `"]`
)

// with adds options to the least that a scan needs.
func with(options string) string { return "{" + least + "," + options + "}" }

func mustRead(t *testing.T, text string) *Settings {
	t.Helper()
	s, err := Read([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func TestLimits(t *testing.T) {
	for options, want := range map[string]string{
		`"timeoutMs":null`: "concurrency 8, prefetch 0, jobs 1, timeout 30000",
		`"concurrency":3,"prefetch":9,"jobs":4,"timeoutMs":5`: "concurrency 3, prefetch 9, jobs 4, timeout 5",
		`"concurrency":3,"sequential":true`:                   "concurrency 1, prefetch 1, jobs 1, timeout 30000",
	} {
		s := mustRead(t, with(options))
		if got := fmt.Sprintf("concurrency %d, prefetch %d, jobs %d, timeout %d", s.Concurrency, s.Prefetch, s.Jobs, s.Timeout); got != want {
			t.Errorf("%s: %s", options, got)
		}
	}
}

func TestACursorReplacesTheStart(t *testing.T) {
	for cursor, want := range map[string]uint32{"0000000042949677056-0000000000": 10, "0000000047244640255-4294967295": 11} {
		if got := mustRead(t, with(`"fromTime":5,"toLedger":3,"after":"`+cursor+`"`)).Range; got.From != want || got.FromTime != 0 || !got.MayBeEmpty {
			t.Errorf("%s: %+v", cursor, got)
		}
	}
}

func TestWhatAnIndexHasStored(t *testing.T) {
	got := mustRead(t, with(`"mode":"index","sources":[{"kind":"lake"}],"storedLedgers":[[1,9],[20,30]],"storedTimes":[[9,45]]`)).Range
	if !slices.Equal(got.Held, span.Set{{From: 1, To: 9}, {From: 20, To: 30}}) || fmt.Sprint(got.Times) != "[{9 45}]" || !got.TimeEnds {
		t.Errorf("%+v", got)
	}
}

func TestAPastedContractIsTidiedAndCountsOnce(t *testing.T) {
	if got := mustRead(t, with(`"contracts":[" `+strings.ToLower(contract)+`\n"]`)).Contracts; !slices.Equal(got, []string{contract}) {
		t.Error(got)
	}
}

func TestLabelsDifferAndHoldNoSecret(t *testing.T) {
	s := mustRead(t, with(`"sources":[{"kind":"rpc","url":"https://rpc.example/first-api-key"},`+
		`{"kind":"rpc","url":"https://rpc.example/second-api-key","headerValues":["header-token"]}]`))
	first, second := s.Sources[1].Label, s.Sources[2].Label
	if second != first+" (source 3)" || !strings.Contains(first, "rpc.example") || strings.Contains(first, "key") {
		t.Errorf("%q and %q", first, second)
	}
	if got := s.Secrets.Clean("first-api-key second-api-key header-token"); got != "*** *** ***" {
		t.Error(got)
	}
}

func TestComplaints(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                                "wrong type",
		`{}`:                                "no source was given",
		`{"sources":[{"kind":"rpc"}]}`:      "no contract was given",
		with(`"sources":[{"kind":"ftp"}]`):  "no known kind",
		with(`"sources":[{"kind":"lake"}]`): "needs a start",
		with(`"sources":[{"kind":"packs"}],"mode":"fetch"`): "too little of each announcement",
		with(`"contracts":["C"]`):                           "it has 1 characters",
		with(`"contracts":["S` + contract[1:] + `"]`):       "does not start with C",
		with(`"contracts":["CD` + contract[2:] + `"]`):      "checksum is wrong",
		with(`"colour":1`):                                  `no setting "colour"`,
		with(`"follow":"yes"`):                              "wrong type",
		with(`"tags":"all"`):                                "tags must be",
		with(`"after":"7"`):                                 "the cursor is not",
		with(`"concurrency":257`):                           "concurrency must be a whole number from 1 to 256",
		with(`"fromLedger":-1`):                             "the first ledger must be",
		with(`"fromTime":-1`):                               "the start must be a date",
		with(`"fromLedger":1,"fromTime":1`):                 "the start is given both",
		with(`"fromLedger":1,"fromEarliest":true`):          "the start is given both",
		with(`"toLedger":1,"toTime":1`):                     "the end is given both",
		with(`"fromLedger":2,"toLedger":1`):                 "starts at ledger 2, after its end at 1",
		with(`"fromTime":2,"toTime":1`):                     "a date after its end",
		with(`"toTime":1,"follow":true`):                    "cannot end at a date",
	} {
		// What was given as a contract could be a misplaced key.
		if _, err := Read([]byte(text)); err == nil || err.Code != fault.InvalidArgument || !strings.Contains(err.Message, want) || strings.Contains(err.Message, contract[2:]) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(with(`"fromLedger":5,"toLedger":9,"tags":"auto","concurrency":3,"follow":true,"timeoutMs":null`))
	f.Add(with(`"mode":"fetch","toLedger":9,"after":"0004295396792733696-0000000000"`))
	f.Add(with(`"mode":"index","sources":[{"kind":"lake","url":"s3://a/b"}],"storedLedgers":[[1,5]],"storedTimes":[[5,25]]`))
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Read([]byte(text))
		if err != nil {
			return
		}
		backwards := s.Range.To != 0 && s.Range.From > s.Range.To && !s.Range.MayBeEmpty
		if len(s.Sources) == 0 || len(s.Contracts) == 0 || s.Concurrency < 1 || s.Jobs < 1 || s.Timeout < 1 || backwards {
			t.Fatalf("%+v", s)
		}
	})
}
