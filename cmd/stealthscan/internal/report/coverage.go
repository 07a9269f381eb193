package report

import (
	"fmt"
	"strings"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

// maxListed keeps a message short when there are thousands of recipients.
const maxListed = 5

// Contents says what an inbox holds, and for which ledgers that is everything.
func Contents(con *console.Console, s *host.Snapshot) {
	con.Say("The inbox holds %s for %s.%s",
		Count(int64(len(s.Payments)), "payment"), Count(int64(len(s.Recipients)), "recipient"), ledgerAge(s.Tip.Ledger, s.Tip.Time))
	sayCovered(con, s)
	if s.Owed > 0 {
		con.Say("Not yet handed to an --exec program: %s.", Count(int64(s.Owed), "payment"))
	}
	switch gaps := gapWarning(s); {
	case gaps != "":
		con.Say("warning: %s", gaps)
	case len(s.Recipients) > 0 && s.Progress < 1:
		con.Say("warning: payments may be missing, since sync has covered only %d%% of the history", int(s.Progress*100))
	}
}

func sayCovered(con *console.Console, s *host.Snapshot) {
	if len(s.Recipients) > 0 {
		con.Say("Covered: %s", describeLedgers(s.Recipients, func(r host.Recipient) [][2]uint32 { return r.Covered }))
	}
}

// gapWarning is empty if there is no gap.
func gapWarning(s *host.Snapshot) string {
	var lacking []host.Recipient
	for _, recipient := range s.Recipients {
		if len(recipient.Gaps) > 0 {
			lacking = append(lacking, recipient)
		}
	}
	if len(lacking) == 0 {
		return ""
	}
	return fmt.Sprintf("payments may be missing, since no source had %s. To fill the gap, sync with --packs or --lake",
		describeLedgers(lacking, func(r host.Recipient) [][2]uint32 { return r.Gaps }))
}

// describeLedgers names some spans of each recipient, once for all that have the same.
func describeLedgers(recipients []host.Recipient, spansOf func(host.Recipient) [][2]uint32) string {
	var distinct []string
	sharing := map[string][]string{}
	for _, recipient := range recipients {
		spans := describeSpans(spansOf(recipient))
		if sharing[spans] == nil {
			distinct = append(distinct, spans)
		}
		sharing[spans] = append(sharing[spans], recipientLabel(recipient.MetaAddress, recipient.Name))
	}
	for i, spans := range distinct {
		distinct[i] += " for " + shortList(sharing[spans], ", ")
	}
	return shortList(distinct, "; ")
}

func describeSpans(spans [][2]uint32) string {
	if len(spans) == 0 {
		return "no ledger yet"
	}
	parts := make([]string, len(spans))
	for i, span := range spans {
		parts[i] = fmt.Sprintf("%d to %d", span[0], span[1])
	}
	return "ledgers " + shortList(parts, ", ")
}

func shortList(items []string, separator string) string {
	if len(items) <= maxListed {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %s more", strings.Join(items[:maxListed], separator), separator, number(int64(len(items)-maxListed)))
}
