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

// statusLine fits a run's progress on one line. The last three arguments say what it has done, as in 2, "payment", "found".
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
	done := min(p.Ledgers, total)
	rate := number(perSecond(p.Announcements, p.Elapsed))
	figures := fmt.Sprintf("%s announcements/s, %s left, %s %s", rate, timeLeft(p.Elapsed, done, total), number(count), verb)
	return bar(p.ResumedLedgers+done, p.ResumedLedgers+total, width) + " " + figures
}

// timeLeft assumes that the rest of the ledgers go as fast as those that are done.
func timeLeft(elapsed time.Duration, done, total int64) string {
	if done <= 0 {
		return "?"
	}
	perLedger := float64(elapsed) / float64(done)
	left := time.Duration(perLedger * float64(total-done))
	return left.Round(time.Second).String()
}

// bar draws a progress bar for a line of the given width.
// It leaves a fixed room for the figures, so that its length does not change with theirs.
func bar(done, total int64, width int) string {
	const (
		roomForFigures = 60
		minCells       = 5
		maxCells       = 40
	)
	cells := int64(min(max(width-roomForFigures, minCells), maxCells))
	filled := strings.Repeat("█", int(cells*done/total))
	return fmt.Sprintf("%4d%% |%-*s|", 100*done/total, cells, filled)
}

func perSecond(count int64, elapsed time.Duration) int64 {
	if elapsed <= 0 {
		return 0
	}
	return int64(float64(count) / elapsed.Seconds())
}
