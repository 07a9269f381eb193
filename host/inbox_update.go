package host

// inboxUpdate is a delivery of kind wire.Update. See docs/interface.md.
type inboxUpdate struct {
	inboxStatus
	Removed    []uint32 `json:"removed"`
	Recipients []struct {
		Number uint32 `json:"number"`
		Recipient
	} `json:"recipients"`
	Payments []numberedPayment `json:"payments"`
	Settled  []struct {
		Ticket uint32  `json:"ticket"`
		Error  *report `json:"error"`
	} `json:"settled"`
}

// inboxStatus is the part that every update has whole.
type inboxStatus struct {
	State    InboxState `json:"state"`
	Error    *report    `json:"error"`
	Progress float64    `json:"progress"`
	Tip      Tip        `json:"tip"`
	Owed     int        `json:"owed"`
	Warnings []report   `json:"warnings"`
}

// numberedPayment is a payment as the core gives it, with a number for its recipient's address and name.
type numberedPayment struct {
	Recipient uint32 `json:"recipient"`
	InboxPayment
}

func (s *inboxStatus) snapshot() *Snapshot {
	snapshot := &Snapshot{State: s.State, Progress: s.Progress, Tip: s.Tip, Owed: s.Owed}
	if s.Error != nil {
		snapshot.Err = inboxRemedies.word(*s.Error)
	}
	for _, warning := range s.Warnings {
		snapshot.Warnings = append(snapshot.Warnings, Warning{string(warning.Code), inboxRemedies.word(warning).Message})
	}
	return snapshot
}
