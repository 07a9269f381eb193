package host

import (
	"time"

	"github.com/stealthscan/stealthscan/host/internal/fault"
)

// viewForm is how this package handles P, the type in which the host's caller sees a payment.
// The view keeps payments in that type, so that a snapshot need not convert every one of them.
type viewForm[P any] interface {
	// DecodeUpdate reads a delivery of kind wire.Update.
	DecodeUpdate(data []byte) (*viewUpdate[P], error)
	// DecodePayment reads a delivery of kind wire.Handover.
	DecodePayment(data []byte) (viewNumbered[P], error)
	// Identify returns the fields by which a payment is found and sorted.
	Identify(payment *P) viewIdentity
	// SetLabel writes whose a payment is into it.
	SetLabel(payment *P, label viewLabel)
}

// viewIdentity is the fields of a payment that the view reads.
type viewIdentity struct {
	MetaAddress    string
	StealthAddress string
	Ledger         uint32
	ID             string
}

// viewLabel names a recipient. The core leaves it out of payments, and gives the recipient's number instead.
type viewLabel struct {
	MetaAddress string
	Name        string
}

// viewNumbered is a payment as the core gives it, with no label.
type viewNumbered[P any] struct {
	Recipient uint32
	Payment   *P
}

// viewUpdate is what has changed in an inbox. docs/interface.md describes the fields.
type viewUpdate[P any] struct {
	viewStatus
	Removed    []uint32                `json:"removed"`
	Recipients []viewNumberedRecipient `json:"recipients"`
	// Payments is filled in by the Form.
	Payments []viewNumbered[P] `json:"-"`
	Settled  []viewSettlement  `json:"settled"`
}

// viewStatus is the part of an update that is given whole each time.
type viewStatus struct {
	State    string        `json:"state"`
	Error    *fault.Error  `json:"error"`
	Progress float64       `json:"progress"`
	Tip      viewTip       `json:"tip"`
	Owed     int           `json:"owed"`
	Warnings []fault.Error `json:"warnings"`
}

// viewTip is host.Tip.
type viewTip struct {
	Ledger uint32    `json:"ledger"`
	Time   time.Time `json:"time"`
}

// viewRecipient is host.Recipient.
type viewRecipient struct {
	MetaAddress string      `json:"metaAddress"`
	Name        string      `json:"name"`
	Covered     [][2]uint32 `json:"covered"`
	Gaps        [][2]uint32 `json:"gaps"`
}

// viewNumberedRecipient is a recipient and the number of its key.
type viewNumberedRecipient struct {
	Number uint32 `json:"number"`
	viewRecipient
}

// viewSettlement is the outcome of something that the host asked of the core. Its Error is nil on success.
type viewSettlement struct {
	Ticket uint32       `json:"ticket"`
	Error  *fault.Error `json:"error"`
}
