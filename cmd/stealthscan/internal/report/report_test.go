package report

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

func TestProgressLine(t *testing.T) {
	p := host.Progress{FromLedger: 101, ToLedger: 200, Announcements: 30_000, Matches: 2, Elapsed: 2 * time.Second}
	for ledgers, want := range map[int64]string{
		0:   "   0% |                    | 15,000 announcements/s, ? left, 2 found",
		25:  "  25% |█████               | 15,000 announcements/s, 6s left, 2 found",
		100: " 100% |████████████████████| 15,000 announcements/s, 0s left, 2 found",
	} {
		p.Ledgers = ledgers
		if got := progressLine(p, 80); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestAResumedBarStartsWhereTheLastStopped(t *testing.T) {
	p := host.Progress{FromLedger: 301, ToLedger: 400, ResumedLedgers: 300}
	if got := progressLine(p, 80); !strings.HasPrefix(got, "  75% |") {
		t.Errorf("got %q", got)
	}
}

func TestTheLineOfAFollowerShowsAStaleSource(t *testing.T) {
	p := host.Progress{Following: true, CompleteLedger: 400, ToLedgerClosedAt: time.Now().Add(-73 * time.Hour)}
	if got := progressLine(p, 80); !strings.Contains(got, "ledger 400 (closed 3 days ago)") {
		t.Errorf("got %q", got)
	}
}

func TestTable(t *testing.T) {
	var out strings.Builder
	printMatch := Table(&console.Console{Out: &out}, true)
	address := strings.Repeat("G", 56)
	for _, a := range []host.Announcement{
		{Ledger: 63092988, LedgerClosedAt: time.Unix(1767225600, 0), StealthAddress: address},
		{Ledger: 7, StealthAddress: address, Unverified: true},
	} {
		if err := printMatch(host.Match{Announcement: a, MetaAddress: "st:xlm:0123456789abcdef"}); err != nil {
			t.Fatal(err)
		}
	}
	want := "LEDGER    DATE (UTC)  STEALTH ADDRESS" + strings.Repeat(" ", 43) + "RECIPIENT\n" +
		"63092988  2026-01-01  " + address + "  st:xlm:0123456789ab…\n" +
		"7         -           " + address + "  st:xlm:0123456789ab…  unverified\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestStatsShowEveryFigure(t *testing.T) {
	stats := func(p host.Progress) string {
		var out strings.Builder
		Stats(&console.Console{Err: &out}, p)
		return out.String()
	}
	for field := range reflect.TypeFor[host.Progress]().Fields() {
		var p host.Progress
		if value := reflect.ValueOf(&p).Elem().FieldByIndex(field.Index); value.Kind() == reflect.Bool {
			p.Following = true
		} else if value.Kind() == reflect.Struct {
			p.ToLedgerClosedAt = time.Now()
		} else {
			value.Set(reflect.ValueOf(1_000_000_000).Convert(value.Type()))
		}
		if stats(p) == stats(host.Progress{}) {
			t.Errorf("%s is not shown", field.Name)
		}
	}
}
