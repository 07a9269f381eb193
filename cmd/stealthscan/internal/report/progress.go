package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

// ShowProgress draws a scan's progress on an interactive console.
func ShowProgress(con *console.Console, p host.Progress) {
	if con.Interactive() {
		con.ShowStatus(progressLine(p, con.Width()))
	}
}

// ShowIndexProgress is ShowProgress for an index, which finds no payments.
func ShowIndexProgress(con *console.Console, p host.Progress) {
	if con.Interactive() {
		con.ShowStatus(statusLine(p, con.Width(), p.Announcements, "announcement", "read"))
	}
}

func progressLine(p host.Progress, width int) string {
	return statusLine(p, width, p.Matches, "payment", "found")
}

func statusLine(p host.Progress, width int, count int64, thing, verb string) string {
	total := int64(p.ToLedger) - int64(p.FromLedger) + 1
	switch {
	case p.Following && !p.ToLedgerClosedAt.IsZero():
		return fmt.Sprintf("Following at ledger %d (closed %s), %s %s. Ctrl-C stops.", p.CompleteLedger, age(p.ToLedgerClosedAt), Count(count, thing), verb)
	case p.Following:
		return fmt.Sprintf("Following at ledger %d, %s %s. Ctrl-C stops.", p.CompleteLedger, Count(count, thing), verb)
	case p.ToLedger == 0 || total < 1:
		return "Connecting…"
	}
	done, left := min(p.Ledgers, total), "?"
	if done > 0 {
		left = time.Duration(float64(p.Elapsed) / float64(done) * float64(total-done)).Round(time.Second).String()
	}
	figures := fmt.Sprintf("%s announcements/s, %s left, %s %s", number(perSecond(p.Announcements, p.Elapsed)), left, number(count), verb)
	return bar(p.ResumedLedgers+done, p.ResumedLedgers+total, width) + " " + figures
}

// bar leaves room for figures on a line of the given width. It ignores their length, so that it stays still.
func bar(done, total int64, width int) string {
	const roomForFigures = 60
	cells := int64(min(max(width-roomForFigures, 5), 40))
	return fmt.Sprintf("%4d%% |%-*s|", 100*done/total, cells, strings.Repeat("█", int(cells*done/total)))
}

func perSecond(count int64, elapsed time.Duration) int64 {
	if elapsed <= 0 {
		return 0
	}
	return int64(float64(count) / elapsed.Seconds())
}
