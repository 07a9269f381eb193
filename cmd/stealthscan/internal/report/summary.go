package report

import (
	"fmt"
	"strconv"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

// Finished says what a complete scan covered and found.
func Finished(con *console.Console, p host.Progress) {
	if p.FromLedger > p.ToLedger {
		con.Say("Nothing new to scan: the checkpoint already covers ledger %d.", p.ToLedger)
		return
	}
	con.Say("Found %s among %s in ledgers %d to %d, in %s.",
		Count(p.Matches, "payment"), Count(p.Announcements, "announcement"), p.FromLedger, p.ToLedger, Duration(p.Elapsed))
	if p.Malformed+p.UnknownScheme > 0 {
		con.Say("Skipped %s malformed and %s of an unknown scheme.", number(p.Malformed), number(p.UnknownScheme))
	}
}

// Stopped says how far a scan came, given the last ledger whose matches were all printed.
func Stopped(con *console.Console, why string, p host.Progress, printed int64) {
	if p.FromLedger == 0 || p.CompleteLedger < p.FromLedger {
		con.Say("%s before any ledger was complete, with %s found.", why, Count(printed, "payment"))
		return
	}
	con.Say("%s with ledgers %d to %d complete, and %s found.", why, p.FromLedger, p.CompleteLedger, Count(printed, "payment"))
}

// Stats lists all of a scan's figures.
func Stats(con *console.Console, p host.Progress) {
	row := func(name, format string, args ...any) { con.Say("  %-14s %s", name, fmt.Sprintf(format, args...)) }
	following := ""
	if p.Following {
		following = ", following"
	}
	row("range", "%d to %d, complete to %d%s", p.FromLedger, p.ToLedger, p.CompleteLedger, following)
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

type stage struct {
	name  string
	spent time.Duration
}

func stages(p host.Progress) []stage {
	return []stage{{"waiting", p.Waiting}, {"unpacking", p.Unpacking}, {"decoding", p.Decoding}, {"matching", p.Matching}, {"handling", p.Handling}}
}

// Count writes a number of things, as in "1 payment" and "1,000 payments".
func Count(count int64, thing string) string {
	if count != 1 {
		thing += "s"
	}
	return number(count) + " " + thing
}

// Duration writes a time with no more digits than a person wants.
func Duration(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
}

// number groups a count's digits. Ledger numbers do not go through it, so that they can be pasted.
func number(count int64) string {
	text := strconv.FormatInt(count, 10)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}
