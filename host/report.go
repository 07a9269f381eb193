package host

import (
	"cmp"

	"github.com/stealthscan/stealthscan/host/internal/fault"
)

// remedies words the core's remedies. The command line shows these as they are, so they name its flags too.
type remedies map[string]string

var scanRemedies = remedies{
	"add_history": "Scan older ledgers from a lake or from packs (--lake, --packs; in Go, Lake and Packs), " +
		"or start at the earliest ledger (--from earliest; in Go, FromEarliest)",
	"give_start":     "Give a ledger or a date to start from (--from; in Go, FromLedger or FromTime)",
	"write_date":     "If that was meant as a date, write it as 2026-03-01 (in Go, as FromTime or ToTime)",
	"allow_longer":   "A longer timeout may help (--timeout; in Go, Timeout)",
	"trust_issuer":   "To trust a private issuer, name its certificate in SSL_CERT_FILE (in Go, or give an HTTPClient)",
	"start_afresh":   "To start afresh, use a new checkpoint or state file",
	"match_networks": "Use a source for that network",
}

var indexRemedies = remedies{
	"add_history":    "Index older ledgers from a lake (--lake; in Go, Lake), or start at the earliest ledger (--from earliest; in Go, FromEarliest)",
	"start_afresh":   "Index the new chain into a new folder",
	"match_networks": "Use a source for that network, or another folder",
}

var inboxRemedies = remedies{
	"add_history": "Add packs or a lake that has them (--packs, --lake; in Go, Packs and Lake). " +
		"A stored start only moves earlier, so if it was a mistake, use a new inbox (in Go, or Remove the recipient)",
	"give_start":     "Give a ledger or a date to start from (--from; in Go, SinceLedger or SinceTime)",
	"write_date":     "If that was meant as a date, write it as 2026-03-01 (in Go, as SinceTime)",
	"start_afresh":   "To start afresh, use a new store (--inbox; in Go, Store), and keep the old one",
	"match_networks": "Use a source for that network, or another store",
}

// withRemedy returns the message of an error or a warning, ended by its remedy. A remedy that is not among the words is a scan's.
func withRemedy(report *fault.Error, words remedies) string {
	sentence := cmp.Or(words[report.Remedy], scanRemedies[report.Remedy])
	if sentence == "" {
		return report.Message
	}
	return report.Message + ". " + sentence
}
