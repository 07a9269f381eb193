// Package report shows a scan or an inbox: what it finds, its progress, and its figures for people and for Prometheus.
package report

import (
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

// JSONLines returns a function that prints each match as a line of JSON.
func JSONLines(con *console.Console) func(host.Match) error {
	return func(match host.Match) error { return con.PrintJSON(match) }
}

// Table returns a function that prints each match as a row of a table.
func Table(con *console.Console, showRecipient bool) func(host.Match) error {
	t := &table{con: con, showRecipient: showRecipient}
	return func(match host.Match) error {
		return t.print(row{
			Announcement: match.Announcement,
			time:         match.LedgerClosedAt,
			recipient:    recipientLabel(match.MetaAddress, ""),
		})
	}
}
