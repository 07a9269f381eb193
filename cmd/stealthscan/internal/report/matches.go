// Package report shows a scan: its matches, its progress, and its figures for people and for Prometheus.
package report

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

// JSONLines returns a printer of one JSON object a match.
func JSONLines(con *console.Console) func(host.Match) error {
	return func(match host.Match) error {
		line, err := json.Marshal(match)
		if err != nil {
			return err
		}
		return con.Print(string(line))
	}
}

// Table returns a printer of one row a match. Columns have fixed widths, since rows
// are printed as they are found. With one recipient a row fits 80 columns.
func Table(con *console.Console, showRecipient bool) func(host.Match) error {
	const recipientWidth = len("st:xlm:") + 12
	row := func(ledger, date, address, recipient, note string) string {
		line := fmt.Sprintf("%-8s  %-10s  %-56s", ledger, date, address)
		if showRecipient {
			line += "  " + recipient
		}
		return console.Printable(strings.TrimRight(line+"  "+note, " "))
	}
	heading := row("LEDGER", "DATE (UTC)", "STEALTH ADDRESS", "RECIPIENT", "") + "\n"
	return func(match host.Match) error {
		date, note := "-", ""
		if !match.LedgerClosedAt.IsZero() {
			date = match.LedgerClosedAt.UTC().Format(time.DateOnly)
		}
		if match.Unverified {
			note = "unverified"
		}
		recipient := fmt.Sprintf("%.*s…", recipientWidth, match.MetaAddress)
		text := heading + row(strconv.FormatUint(uint64(match.Ledger), 10), date, match.StealthAddress, recipient, note)
		heading = ""
		return con.Print(text)
	}
}
