// Package view gathers an inbox's updates until a snapshot is asked for.
//
// An update costs only as much as it holds. The whole list of payments is copied
// when a snapshot is made, on the goroutine that asks for it and with no lock of the view held.
package view

import (
	"reflect"
	"sync"

	"github.com/stealthscan/stealthscan/host/internal/fault"
)

// View is an inbox's status and recipients, and what has happened to its payments
// since the last snapshot. P is the type of a payment. A view is safe for concurrent use.
type View[P any] struct {
	form Form[P]

	mu         sync.Mutex
	status     Status
	recipients Recipients
	// labels has a label for each of the recipients, and for each that has only been introduced.
	labels map[uint32]Label

	// These say what has changed since TakeChanges last returned.
	statusChanged     bool
	recipientsChanged bool
	paymentChanges    map[string]*paymentChanges[P] // by meta-address
}

// New returns the view of an inbox that has had no update. Its status counts as a change.
func New[P any](form Form[P]) *View[P] {
	return &View[P]{
		form:           form,
		status:         Status{State: "syncing"},
		labels:         map[uint32]Label{},
		statusChanged:  true,
		paymentChanges: map[string]*paymentChanges[P]{},
	}
}

// Introduce labels a recipient until an update does, since the recipient's payments may come first.
func (v *View[P]) Introduce(number uint32, label Label) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, known := v.labels[number]; !known {
		v.labels[number] = label
	}
}

// Apply takes in an update, and reports whether it changed anything. The view keeps parts of the update.
func (v *View[P]) Apply(u *Update[P]) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	changed := len(u.Removed) > 0 || len(u.Payments) > 0
	if !reflect.DeepEqual(v.status, u.Status) {
		v.status = u.Status
		v.statusChanged = true
		changed = true
	}
	for _, number := range u.Removed {
		v.removeRecipient(number)
	}
	if grew := v.recipients.follow(u.Followed); grew {
		v.recipientsChanged = true
		changed = true
	}
	for _, r := range u.Recipients {
		if differs := v.recipients.set(r); differs {
			v.relabel(r.Number, r.Recipient)
			changed = true
		}
	}
	for _, numbered := range u.Payments {
		stealthAddress := v.form.Identify(numbered.Payment).StealthAddress
		v.touchPayments(numbered.Recipient).latest[stealthAddress] = numbered.Payment
	}
	return changed
}

func (v *View[P]) removeRecipient(number uint32) {
	v.touchPayments(number).forgetAll()
	delete(v.labels, number)
	v.recipients.remove(number)
	v.recipientsChanged = true
}

func (v *View[P]) relabel(number uint32, r Recipient) {
	renamed := v.labels[number].Name != r.Name
	v.labels[number] = Label{MetaAddress: r.MetaAddress, Name: r.Name}
	v.recipientsChanged = true
	if renamed {
		v.touchPayments(number)
	}
}

// touchPayments makes the next snapshot give a recipient's payments the label that it has now.
// It returns the record of their changes.
func (v *View[P]) touchPayments(number uint32) *paymentChanges[P] {
	label := v.labels[number]
	changes := v.paymentChanges[label.MetaAddress]
	if changes == nil {
		changes = &paymentChanges[P]{latest: map[string]*P{}}
		v.paymentChanges[label.MetaAddress] = changes
	}
	changes.label = label
	return changes
}

// Fail records a failure of the engine, which the core is no longer there to report.
func (v *View[P]) Fail(failure *fault.Error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.status.State = "failed"
	v.status.Error = failure
	v.statusChanged = true
}

// TakeChanges returns what has changed since it was last called, or nil if nothing has.
func (v *View[P]) TakeChanges() *Changes[P] {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.statusChanged && !v.recipientsChanged && len(v.paymentChanges) == 0 {
		return nil
	}
	changes := &Changes[P]{Status: v.status, form: v.form, payments: v.paymentChanges}
	if v.recipientsChanged {
		changes.Recipients = v.recipients.clone()
	}
	v.statusChanged = false
	v.recipientsChanged = false
	v.paymentChanges = map[string]*paymentChanges[P]{}
	return changes
}
