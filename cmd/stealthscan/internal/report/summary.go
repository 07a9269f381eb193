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
	switch {
	case p.FromLedger > p.ToLedger && p.ResumedLedgers > 0:
		con.Say("Nothing new to scan: the checkpoint already covers ledger %d.%s", p.ToLedger, LastLedgerAge(p))
		return
	case p.FromLedger > p.ToLedger:
		con.Say("Nothing to scan yet: the range starts after ledger %d.%s", p.ToLedger, LastLedgerAge(p))
		return
	}
	con.Say("Found %s among %s in ledgers %d to %d, in %s.%s",
		Count(p.Matches, "payment"), Count(p.Announcements, "announcement"), p.FromLedger, p.ToLedger, Duration(p.Elapsed), LastLedgerAge(p))
	if p.Malformed+p.UnknownScheme > 0 {
		con.Say("Skipped %s malformed and %s of an unknown scheme.", number(p.Malformed), number(p.UnknownScheme))
	}
}

// LastLedgerAge is a sentence to follow another, which lets a person see a source that is behind. It is empty if no source gave the time.
func LastLedgerAge(p host.Progress) string { return ledgerAge(p.ToLedger, p.ToLedgerClosedAt) }

func ledgerAge(ledger uint32, closedAt time.Time) string {
	if closedAt.IsZero() {
		return ""
	}
	return fmt.Sprintf(" Ledger %d closed at %s, %s.", ledger, closedAt.UTC().Format(time.RFC3339), age(closedAt))
}

func age(of time.Time) string {
	const day = 24 * time.Hour
	switch since := max(time.Since(of), 0); {
	case since >= 2*day:
		return Count(int64(since/day), "day") + " ago"
	case since >= 2*time.Hour:
		return Count(int64(since/time.Hour), "hour") + " ago"
	case since >= 2*time.Minute:
		return Count(int64(since/time.Minute), "minute") + " ago"
	default:
		return fmt.Sprintf("%d s ago", since/time.Second)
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
