package report

import (
	"fmt"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

// Finished says what a complete scan covered and found.
func Finished(con *console.Console, p host.Progress) {
	switch {
	case rangeIsEmpty(p) && p.ResumedLedgers > 0:
		con.Say("Nothing new to scan: the checkpoint already covers ledger %d.%s", p.ToLedger, lastLedgerAge(p))
		return
	case rangeIsEmpty(p):
		con.Say("Nothing to scan yet: the range starts after ledger %d.%s", p.ToLedger, lastLedgerAge(p))
		return
	}
	con.Say("Found %s among %s in ledgers %d to %d, in %s.%s",
		Count(p.Matches, "payment"), Count(p.Announcements, "announcement"), p.FromLedger, p.ToLedger, Duration(p.Elapsed), lastLedgerAge(p))
	if p.Malformed+p.UnknownScheme > 0 {
		con.Say("Skipped %s malformed and %s of an unknown scheme.", number(p.Malformed), number(p.UnknownScheme))
	}
}

// Indexed says what a complete index covered and read.
func Indexed(con *console.Console, p host.Progress) {
	if rangeIsEmpty(p) {
		con.Say("Nothing new to index.")
		return
	}
	con.Say("Indexed ledgers %d to %d, reading %s, in %s.%s",
		p.FromLedger, p.ToLedger, Count(p.Announcements, "announcement"), Duration(p.Elapsed), lastLedgerAge(p))
	if p.Malformed+p.UnknownScheme > 0 {
		con.Say("Left out %d malformed and %d of an unknown scheme.", p.Malformed, p.UnknownScheme)
	}
}

func rangeIsEmpty(p host.Progress) bool {
	return p.FromLedger > p.ToLedger
}

func lastLedgerAge(p host.Progress) string {
	return ledgerAge(p.ToLedger, p.ToLedgerClosedAt)
}

// Stopped says how far an unfinished scan came. The sentence starts with outcome, such as "Interrupted".
func Stopped(con *console.Console, outcome string, p host.Progress, printed int64) {
	if p.FromLedger == 0 || p.CompleteLedger < p.FromLedger {
		con.Say("%s before any ledger was complete, with %s found.", outcome, Count(printed, "payment"))
		return
	}
	con.Say("%s with ledgers %d to %d complete, and %s found.", outcome, p.FromLedger, p.CompleteLedger, Count(printed, "payment"))
}

// Stats lists all of a scan's figures.
func Stats(con *console.Console, p host.Progress) {
	row := func(name, format string, args ...any) { con.Say("  %-14s %s", name, fmt.Sprintf(format, args...)) }
	following := ""
	if p.Following {
		following = ", following"
	}
	row("range", "%d to %d, complete to %d%s", p.FromLedger, p.ToLedger, p.CompleteLedger, following)
	if !p.ToLedgerClosedAt.IsZero() {
		row("last closed", "%s", p.ToLedgerClosedAt.UTC().Format(time.RFC3339))
	}
	if p.ResumedLedgers > 0 {
		row("resumed after", "%s", Count(p.ResumedLedgers, "ledger"))
	}
	row("ledgers", "%s (%s/s), of which skipped %s (%s/s)",
		number(p.Ledgers), number(int64(p.LedgersPerSecond)), number(p.SkippedLedgers), number(int64(p.SkippedLedgersPerSecond)))
	row("announcements", "%s (%s/s), malformed %s, unknown scheme %s",
		number(p.Announcements), number(perSecond(p.Announcements, p.Elapsed)), number(p.Malformed), number(p.UnknownScheme))
	row("matches", "%s", number(p.Matches))
	row("requests", "%s, retries %s, %.1f MB", number(p.Requests), number(p.Retries), float64(p.Bytes)/1e6)
	row("queue depth", "%d, peak %d", p.QueueDepth, p.PeakQueueDepth)
	row("elapsed", "%s", Duration(p.Elapsed))
	for _, stage := range stages(p) {
		row(stage.name, "%s", Duration(stage.spent))
	}
}

// stage is one of the things that a run spends its time on.
type stage struct {
	name  string
	spent time.Duration
}

func stages(p host.Progress) []stage {
	return []stage{
		{"waiting", p.Waiting},
		{"unpacking", p.Unpacking},
		{"decoding", p.Decoding},
		{"matching", p.Matching},
		{"handling", p.Handling},
	}
}
