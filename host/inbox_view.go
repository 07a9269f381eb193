package host

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// view turns the core's updates into snapshots. An update costs only what it holds:
// the payments are copied when a snapshot is asked for, and on the goroutine that asks.
type view struct {
	mu         sync.Mutex
	status     inboxStatus
	labels     map[uint32]label
	recipients map[uint32]Recipient
	changes    viewChanges

	building sync.Mutex
	last     *Snapshot
}

// label is what the host adds to each payment of a recipient.
type label struct{ metaAddress, name string }

// viewChanges is what the last snapshot lacks.
type viewChanges struct {
	status, recipients bool
	payments           map[string]*paymentChanges // by meta-address
}

// paymentChanges is what has happened to one recipient's payments.
type paymentChanges struct {
	forgotten bool // those of the last snapshot are gone
	name      string
	latest    map[string]*InboxPayment // by stealth address
}

func newView() *view {
	return &view{
		status: inboxStatus{State: InboxSyncing}, labels: map[uint32]label{}, recipients: map[uint32]Recipient{},
		changes: viewChanges{status: true}, last: &Snapshot{},
	}
}

// introduce labels a recipient until an update does, since its payments may come first.
func (v *view) introduce(number uint32, l label) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, known := v.labels[number]; !known {
		v.labels[number] = l
	}
}

func (v *view) labelled(p numberedPayment) InboxPayment {
	v.mu.Lock()
	defer v.mu.Unlock()
	p.MetaAddress, p.Name = v.labels[p.Recipient].metaAddress, v.labels[p.Recipient].name
	return p.InboxPayment
}

// apply keeps parts of the update, and reports whether it changed anything.
func (v *view) apply(u *inboxUpdate) (changed bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if changed = !reflect.DeepEqual(v.status, u.inboxStatus); changed {
		v.status, v.changes.status = u.inboxStatus, true
	}
	for _, number := range u.Removed {
		*v.paymentChangesOf(number) = paymentChanges{forgotten: true, latest: map[string]*InboxPayment{}}
		delete(v.labels, number)
		delete(v.recipients, number)
		changed, v.changes.recipients = true, true
	}
	for _, r := range u.Recipients {
		if reflect.DeepEqual(v.recipients[r.Number], r.Recipient) {
			continue
		}
		renamed := v.labels[r.Number].name != r.Name
		v.labels[r.Number], v.recipients[r.Number] = label{r.MetaAddress, r.Name}, r.Recipient
		if renamed {
			v.paymentChangesOf(r.Number)
		}
		changed, v.changes.recipients = true, true
	}
	for _, p := range u.Payments {
		p.MetaAddress = v.labels[p.Recipient].metaAddress
		v.paymentChangesOf(p.Recipient).latest[p.StealthAddress] = &p.InboxPayment
	}
	return changed || len(u.Payments) > 0
}

// paymentChangesOf marks a recipient's payments to be made anew, under the name that it has now.
func (v *view) paymentChangesOf(number uint32) *paymentChanges {
	l := v.labels[number]
	if v.changes.payments == nil {
		v.changes.payments = map[string]*paymentChanges{}
	}
	if v.changes.payments[l.metaAddress] == nil {
		v.changes.payments[l.metaAddress] = &paymentChanges{latest: map[string]*InboxPayment{}}
	}
	changes := v.changes.payments[l.metaAddress]
	changes.name = l.name
	return changes
}

// fail is for a failure of the engine, which the core is no longer there to report.
func (v *view) fail(failure *Error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.status.State, v.status.Error, v.changes.status = InboxFailed, &report{Error: *failure}, true
}

func (v *view) snapshot() *Snapshot {
	v.building.Lock()
	defer v.building.Unlock()
	next, payments := v.takeChanges()
	if len(payments) > 0 {
		next.Payments = mergePayments(next.Payments, payments)
	}
	v.last = next
	return next
}

// takeChanges returns the next snapshot with the last one's payments, and what has happened to those.
func (v *view) takeChanges() (*Snapshot, map[string]*paymentChanges) {
	v.mu.Lock()
	defer v.mu.Unlock()
	changes := v.changes
	if !changes.status && !changes.recipients && len(changes.payments) == 0 {
		return v.last, nil
	}
	v.changes = viewChanges{}
	next := v.status.snapshot()
	next.Recipients, next.Payments = v.last.Recipients, v.last.Payments
	if changes.recipients {
		next.Recipients = make([]Recipient, 0, len(v.recipients))
		for _, number := range slices.Sorted(maps.Keys(v.recipients)) {
			next.Recipients = append(next.Recipients, v.recipients[number])
		}
	}
	return next, changes.payments
}

func mergePayments(old []InboxPayment, changes map[string]*paymentChanges) []InboxPayment {
	var fresh []*InboxPayment
	for _, change := range changes {
		for _, p := range change.latest {
			p.Name, fresh = change.name, append(fresh, p)
		}
	}
	slices.SortFunc(fresh, newestFirst)
	merged := make([]InboxPayment, 0, len(old)+len(fresh))
	for i := range old {
		p := &old[i]
		change := changes[p.MetaAddress]
		if change != nil && (change.forgotten || change.latest[p.StealthAddress] != nil) {
			continue
		}
		for ; len(fresh) > 0 && newestFirst(fresh[0], p) < 0; fresh = fresh[1:] {
			merged = append(merged, *fresh[0])
		}
		merged = append(merged, *p)
		if change != nil {
			merged[len(merged)-1].Name = change.name
		}
	}
	for _, p := range fresh {
		merged = append(merged, *p)
	}
	return slices.Clip(merged)
}

func newestFirst(a, b *InboxPayment) int {
	if a.Ledger != b.Ledger {
		return cmp.Compare(b.Ledger, a.Ledger)
	}
	return cmp.Or(strings.Compare(b.ID, a.ID), strings.Compare(b.StealthAddress, a.StealthAddress))
}
