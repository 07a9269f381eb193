package report

import (
	"cmp"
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
	hasHeading    bool
}

type row struct {
	host.Announcement
	time           time.Time
	timeIsEstimate bool
	recipient      string
	funds          *host.Funds
}

func (t *table) print(r row) error {
	heading, date, note := "", "-", ""
	if !t.hasHeading {
		heading, t.hasHeading = t.line("LEDGER", "DATE (UTC)", "STEALTH ADDRESS", "RECIPIENT", "")+"\n", true
	}
	if !r.time.IsZero() {
		date = r.time.UTC().Format(time.DateOnly)
	}
	if r.funds != nil {
		note = describeFunds(r.funds) + "  "
	}
	if r.timeIsEstimate {
		note += "date estimated  "
	}
	if r.Unverified {
		note += "unverified"
	}
	return t.con.Print(heading + t.line(strconv.FormatUint(uint64(r.Ledger), 10), date, r.StealthAddress, r.recipient, note))
}

func (t *table) line(ledger, date, address, recipient, note string) string {
	line := fmt.Sprintf("%-8s  %-10s  %-56s", ledger, date, address)
	if t.showRecipient {
		line += "  " + recipient
	}
	return console.Printable(strings.TrimRight(line+"  "+note, " "))
}

func describeFunds(funds *host.Funds) string {
	if funds.Account != host.AccountOpen {
		return "account " + string(funds.Account)
	}
	var amounts []string
	for _, balance := range funds.Balances {
		code, _, issued := strings.Cut(balance.Asset, ":")
		if !issued {
			code = "XLM"
		}
		amounts = append(amounts, balance.Amount+" "+code)
	}
	return strings.Join(amounts, " + ")
}

func recipientLabel(metaAddress, name string) string {
	const width = len("st:xlm:") + 12
	return cmp.Or(name, fmt.Sprintf("%.*s…", width, metaAddress))
}
