package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/mask/typed"
)

// Sync shows what changes in an inbox during one run.
type Sync struct {
	// AwaitsFunds holds back a payment's line until it has been looked up, unless lookups fail.
	AwaitsFunds bool

	con          *console.Console
	printPayment func(host.InboxPayment) error
	following    bool
	began        time.Time

	storedRecipients []host.Recipient
	// known holds the payments that were stored before this run, or printed in it.
	known   map[paymentID]bool
	printed int64
	holding bool
	shown   *host.Snapshot
	gaps    string
}

type paymentID struct{ metaAddress, stealthAddress string }

// NewSync takes what the inbox held before the run.
func NewSync(con *console.Console, before *host.Snapshot, asJSON, following bool) *Sync {
	v := &Sync{
		con: con, printPayment: Payments(con, asJSON), following: following, began: time.Now(),
		storedRecipients: before.Recipients, known: make(map[paymentID]bool, len(before.Payments)), shown: &host.Snapshot{},
	}
	for _, payment := range before.Payments {
		v.known[paymentID{payment.MetaAddress, payment.StealthAddress}] = true
	}
	return v
}

// NoteKeyless names the stored recipients that a snapshot lacks, since "synced" says nothing of them.
func (v *Sync) NoteKeyless(s *host.Snapshot) {
	hasKey := map[string]bool{}
	for _, recipient := range s.Recipients {
		hasKey[recipient.MetaAddress] = true
	}
	var keyless []string
	for _, recipient := range v.storedRecipients {
		if !hasKey[recipient.MetaAddress] {
			keyless = append(keyless, recipientLabel(recipient.MetaAddress, recipient.Name))
		}
	}
	if len(keyless) > 0 {
		v.con.Say("warning: no key was given for %s in the inbox. Those payments are kept, and not synced or handed over", shortList(keyless, ", "))
	}
}

// Show prints the payments and warnings that are new, and redraws the status line.
func (v *Sync) Show(s *host.Snapshot) error {
	if s != v.shown {
		failing := slices.ContainsFunc(s.Warnings, func(w host.Warning) bool { return w.Code == "balances_failed" })
		if err := v.printNew(s.Payments, v.AwaitsFunds && !failing); err != nil {
			return err
		}
		v.warn(s)
		v.shown = s
	}
	if v.con.Interactive() {
		v.con.ShowStatus(v.statusLine(s, v.con.Width()))
	}
	return nil
}

// PrintRest prints every payment that has not been.
func (v *Sync) PrintRest(payments []host.InboxPayment) error { return v.printNew(payments, false) }

func (v *Sync) printNew(payments []host.InboxPayment, needsFunds bool) error {
	// A sync removes no payment, so the count shows whether there is a new one.
	if len(payments) == len(v.shown.Payments) && !v.holding {
		return nil
	}
	v.holding = false
	for _, payment := range payments {
		id := paymentID{payment.MetaAddress, payment.StealthAddress}
		if v.known[id] {
			continue
		}
		if needsFunds && payment.Funds == nil {
			v.holding = true
			continue
		}
		if err := v.printPayment(payment); err != nil {
			return err
		}
		v.known[id] = true
		v.printed++
	}
	return nil
}

func (v *Sync) warn(s *host.Snapshot) {
	for _, warning := range s.Warnings {
		// One that holds may change its words, as when a 502 follows a 503, so only one more of its code has begun.
		if countOf(warning, s.Warnings) > countOf(warning, v.shown.Warnings) && !slices.Contains(v.shown.Warnings, warning) {
			v.con.Say("warning: %s", typed.HideKeys(warning.Message))
		}
	}
	// A run that ends has an error to name its gap.
	if !v.following || s.State != host.InboxIncomplete && s.State != host.InboxSynced {
		return
	}
	gaps := gapWarning(s)
	if gaps != "" && gaps != v.gaps {
		v.con.Say("warning: %s", gaps)
	}
	v.gaps = gaps
}

func countOf(like host.Warning, warnings []host.Warning) (count int) {
	for _, warning := range warnings {
		if warning.Code == like.Code {
			count++
		}
	}
	return count
}

func (v *Sync) statusLine(s *host.Snapshot, width int) string {
	figures := Count(v.printed, "new payment")
	if s.Owed > 0 {
		figures += fmt.Sprintf(", %s owed", number(int64(s.Owed)))
	}
	tip := fmt.Sprintf("ledger %d", s.Tip.Ledger)
	if !s.Tip.Time.IsZero() {
		tip += fmt.Sprintf(" (closed %s)", age(s.Tip.Time))
	}
	switch {
	case s.State == host.InboxOffline:
		return fmt.Sprintf("Offline and trying again, %s. Ctrl-C stops.", figures)
	case s.Tip.Ledger == 0:
		return "Connecting…"
	case s.State == host.InboxSynced:
		return fmt.Sprintf("Synced to %s, %s. Ctrl-C stops.", tip, figures)
	case s.State == host.InboxIncomplete:
		return fmt.Sprintf("At %s with a gap, %s. Ctrl-C stops.", tip, figures)
	}
	const steps = 1000
	return fmt.Sprintf("%s at %s, %s", bar(int64(s.Progress*steps), steps, width), tip, figures)
}

// Summarize ends a run, of which outcome says how, as in "Synced".
func (v *Sync) Summarize(outcome string, s *host.Snapshot, handedOver int64) {
	v.con.Say("%s after %s, with %s and %s in all.%s", outcome, Duration(time.Since(v.began)),
		Count(v.printed, "new payment"), number(int64(len(s.Payments))), ledgerAge(s.Tip.Ledger, s.Tip.Time))
	sayCovered(v.con, s)
	if handedOver > 0 || s.Owed > 0 {
		v.con.Say("Handed over %s, with %s still owed.", Count(handedOver, "payment"), number(int64(s.Owed)))
	}
}

// KeysReloaded says what came of an edit to a key file.
func KeysReloaded(con *console.Console, path string, added, left int) {
	con.Say("Key file %s changed: %s.", path, Count(int64(added), "new key"))
	if left > 0 {
		con.Say("%s left it. A key that leaves is synced until the next start, and its payments stay in the inbox.", Count(int64(left), "key"))
	}
}
