// Package report shows a scan or an inbox: what it finds, its progress, and its figures for people and for Prometheus.
package report

import (
	"encoding/json"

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

// Table returns a printer of one row a match.
func Table(con *console.Console, showRecipient bool) func(host.Match) error {
	t := &table{con: con, showRecipient: showRecipient}
	return func(match host.Match) error {
		return t.print(row{Announcement: match.Announcement, time: match.LedgerClosedAt, recipient: recipientLabel(match.MetaAddress, "")})
	}
}
