package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

// table has columns of fixed widths, since rows are printed as they are found. With no recipient a row fits 80 columns.
type table struct {
	con           *console.Console
	showRecipient bool
	// hasHeading is set by the first row, so that a table with no rows prints nothing.
	hasHeading bool
}

type row struct {
	host.Announcement
	// time is zero if no source gave one.
	time           time.Time
	timeIsEstimate bool
	recipient      string
	// funds is nil if they are not known.
	funds *host.Funds
	// isPartial means that some of its transfers may be missing.
	isPartial bool
}

func (r row) date() string {
	if r.time.IsZero() {
		return "-"
	}
	return r.time.UTC().Format(time.DateOnly)
}

// notes returns what follows the columns.
func (r row) notes() string {
	var notes []string
	if r.funds != nil {
		notes = append(notes, describeFunds(r.funds))
	}
	if r.isPartial {
		notes = append(notes, "transfers partial")
	}
	if r.timeIsEstimate {
		notes = append(notes, "date estimated")
	}
	if r.Unverified {
		notes = append(notes, "unverified")
	}
	return strings.Join(notes, "  ")
}

func (t *table) print(r row) error {
	ledger := strconv.FormatUint(uint64(r.Ledger), 10)
	text := t.line(ledger, r.date(), r.StealthAddress, r.recipient, r.notes())
	if !t.hasHeading {
		heading := t.line("LEDGER", "DATE (UTC)", "STEALTH ADDRESS", "RECIPIENT", "")
		text = heading + "\n" + text
		t.hasHeading = true
	}
	return t.con.Print(text)
}

func (t *table) line(ledger, date, address, recipient, note string) string {
	line := fmt.Sprintf("%-8s  %-10s  %-56s", ledger, date, address)
	if t.showRecipient {
		line += "  " + recipient
	}
	return console.Printable(strings.TrimRight(line+"  "+note, " "))
}

func describeFunds(funds *host.Funds) string {
	var parts []string
	if funds.Account != host.AccountOpen && len(funds.Claimable) == 0 {
		parts = append(parts, "account "+string(funds.Account))
	}
	for _, balance := range funds.Balances {
		parts = append(parts, describeBalance(balance))
	}
	for _, claimable := range funds.Claimable {
		kind := " (claimable)"
		if claimable.Offered {
			kind = " (only offered)"
		}
		parts = append(parts, describeBalance(claimable.Balance)+kind)
	}
	return shortList(parts, " + ")
}

func describeBalance(balance host.Balance) string {
	text := balance.Amount + " " + AssetLabel(balance.Asset)
	if balance.Frozen {
		text += " (frozen)"
	}
	if balance.Revocable {
		text += " (revocable)"
	}
	return text
}
