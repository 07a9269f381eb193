package host

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/stealthscan/stealthscan/host/internal/inbox/view"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// snapshots turns an inbox's view into the public types. It is safe for concurrent use.
type snapshots struct {
	view  *view.View[InboxPayment]
	words remedy.Words

	mu sync.Mutex
	// last has every change that has been taken from the view.
	last *Snapshot
}

func newSnapshots(v *view.View[InboxPayment], words remedy.Words) *snapshots {
	return &snapshots{view: v, words: words, last: &Snapshot{}}
}

// latest makes a new snapshot only if the view has changed. The new one shares with the last whatever list has not.
func (s *snapshots) latest() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := s.view.TakeChanges()
	if changes == nil {
		return s.last
	}
	next := s.fromStatus(changes.Status)
	next.Payments = changes.Payments(s.last.Payments)
	next.Recipients = s.last.Recipients
	if changes.Recipients != nil {
		next.Recipients = make([]Recipient, 0, changes.Recipients.Len())
		for recipient := range changes.Recipients.All {
			next.Recipients = append(next.Recipients, Recipient(recipient))
		}
	}
	s.last = next
	return next
}

// fromStatus returns a snapshot with no recipients and no payments.
func (s *snapshots) fromStatus(status view.Status) *Snapshot {
	snapshot := &Snapshot{
		State:         InboxState(status.State),
		Progress:      status.Progress,
		Tip:           Tip(status.Tip),
		Owed:          status.Owed,
		TransfersTip:  Tip(status.TransfersTip),
		TransfersOwed: status.TransfersOwed,
		network:       status.Network,
	}
	if status.Error != nil {
		snapshot.Err = publicError(status.Error, s.words)
	}
	for _, warning := range status.Warnings {
		message := s.words.Append(warning.Message, warning.Remedy)
		snapshot.Warnings = append(snapshot.Warnings, Warning{Code: string(warning.Code), Message: message})
	}
	return snapshot
}

// paymentForm is the view.Form of an InboxPayment.
type paymentForm struct{}

// numberedPayment is a payment as the core writes it, with a number in place of its recipient's address and name.
type numberedPayment struct {
	Recipient uint32 `json:"recipient"`
	InboxPayment
}

func (p *numberedPayment) internal() view.Numbered[InboxPayment] {
	return view.Numbered[InboxPayment]{Recipient: p.Recipient, Payment: &p.InboxPayment}
}

func (paymentForm) DecodeUpdate(data []byte) (*view.Update[InboxPayment], error) {
	var decoded struct {
		view.Update[InboxPayment]
		NumberedPayments []*numberedPayment `json:"payments"`
	}
	if err := json.Unmarshal(data, &decoded); err != nil {
		return nil, err
	}
	update := decoded.Update
	for _, payment := range decoded.NumberedPayments {
		update.Payments = append(update.Payments, payment.internal())
	}
	return &update, nil
}

func (paymentForm) Identify(p *InboxPayment) view.Identity {
	return view.Identity{MetaAddress: p.MetaAddress, StealthAddress: p.StealthAddress, Ledger: p.Ledger, ID: p.ID}
}

func (paymentForm) SetLabel(p *InboxPayment, label view.Label) {
	p.MetaAddress = label.MetaAddress
	p.Name = label.Name
	// An earlier snapshot may share the list.
	p.Transfers = slices.Clone(p.Transfers)
	for i := range p.Transfers {
		p.Transfers[i].MetaAddress = label.MetaAddress
		p.Transfers[i].Name = label.Name
	}
}
