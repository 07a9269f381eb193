package view

import (
	"cmp"
	"slices"
	"strings"
)

// Changes is what turns one snapshot into the next.
type Changes[P any] struct {
	Status Status
	// Recipients is nil if none has changed. Otherwise it has them all.
	Recipients *Recipients

	form     Form[P]
	payments map[string]*paymentChanges[P] // by meta-address
}

// paymentChanges is what has happened to one recipient's payments since the last snapshot.
type paymentChanges[P any] struct {
	label Label
	// forgotten is set if the recipient was removed, so that none of the last snapshot's payments stays.
	forgotten bool
	// latest has the payments that are new or changed, by stealth address.
	latest map[string]*P
}

func (c *paymentChanges[P]) forgetAll() {
	c.forgotten = true
	clear(c.latest)
}

// supersedes reports whether the last snapshot's payment at an address is out of date.
func (c *paymentChanges[P]) supersedes(stealthAddress string) bool {
	return c.forgotten || c.latest[stealthAddress] != nil
}

// Payments returns the next snapshot's payments, given the last one's, which it does not write to.
// Both lists are newest first.
func (c *Changes[P]) Payments(last []P) []P {
	if len(c.payments) == 0 {
		return last
	}
	fresh := c.freshPayments()
	merged := make([]P, 0, len(last)+len(fresh))
	for i := range last {
		old := c.form.Identify(&last[i])
		changes := c.payments[old.MetaAddress]
		if changes != nil && changes.supersedes(old.StealthAddress) {
			continue
		}
		for len(fresh) > 0 && newestFirst(c.form.Identify(fresh[0]), old) < 0 {
			merged = append(merged, *fresh[0])
			fresh = fresh[1:]
		}
		merged = append(merged, last[i])
		if changes != nil {
			c.form.SetLabel(&merged[len(merged)-1], changes.label)
		}
	}
	for _, payment := range fresh {
		merged = append(merged, *payment)
	}
	return slices.Clip(merged)
}

// freshPayments returns the payments that are new or changed, labelled and newest first.
func (c *Changes[P]) freshPayments() []*P {
	var fresh []*P
	for _, changes := range c.payments {
		for _, payment := range changes.latest {
			c.form.SetLabel(payment, changes.label)
			fresh = append(fresh, payment)
		}
	}
	slices.SortFunc(fresh, func(a, b *P) int { return newestFirst(c.form.Identify(a), c.form.Identify(b)) })
	return fresh
}

func newestFirst(a, b Identity) int {
	if a.Ledger != b.Ledger {
		return cmp.Compare(b.Ledger, a.Ledger)
	}
	if a.ID != b.ID {
		return strings.Compare(b.ID, a.ID)
	}
	return strings.Compare(b.StealthAddress, a.StealthAddress)
}
