package accounts

import "github.com/stellar/go-stellar-sdk/xdr"

// Booking is a transaction that took its fee and its sequence number, even if an operation then failed.
type Booking struct {
	Submission
	Result xdr.TransactionResult
	// Fee is the taking of its fee, and Before the use of its sequence number. Operations is empty if it failed.
	Fee, Before xdr.LedgerEntryChanges
	Operations  []xdr.LedgerEntryChanges
}

// Meta returns its changes as getTransaction gives them.
func (b *Booking) Meta() xdr.TransactionMeta {
	meta := &xdr.TransactionMetaV3{TxChangesBefore: b.Before}
	for _, changes := range b.Operations {
		meta.Operations = append(meta.Operations, xdr.OperationMeta{Changes: changes})
	}
	if b.callsContract() && b.Result.Successful() {
		meta.SorobanMeta = &xdr.SorobanTransactionMeta{ReturnValue: xdr.ScVal{Type: xdr.ScValTypeScvVoid}}
	}
	return xdr.TransactionMeta{V: 3, V3: meta}
}

// Outcome is what became of a Submission. Only its Result is set unless it was Included.
type Outcome struct {
	Included bool
	Booking
}

// Invoker reports whether a contract call succeeds.
type Invoker func(xdr.InvokeHostFunctionOp) bool

// Apply refuses a transaction, or applies it as of its ledger.
func (l *Ledger) Apply(s Submission, invoke Invoker) Outcome {
	l.mu.Lock()
	defer l.mu.Unlock()
	if refusal, isRefused := s.refusal(l.draft(s.Ledger)); isRefused {
		return Outcome{Booking: Booking{Submission: s, Result: refusal}}
	}
	return Outcome{Included: true, Booking: *l.close([]Submission{s}, invoke)[0]}
}

// Close applies all the transactions of one ledger, with none of the checks by which a node would refuse one.
func (l *Ledger) Close(submissions []Submission, invoke Invoker) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.close(submissions, invoke)
}

// close takes every fee first, as stellar-core does.
func (l *Ledger) close(submissions []Submission, invoke Invoker) []*Booking {
	ledger := submissions[0].Ledger
	closing := l.draft(ledger)
	bookings := make([]*Booking, len(submissions))
	for i, s := range submissions {
		charged := closing.fork()
		charged.add(accountOf(s.payer()), -s.fee())
		bookings[i] = &Booking{Submission: s, Fee: charged.commit()}
	}
	for _, b := range bookings {
		b.apply(closing, invoke)
	}
	closing.commit()
	if l.booked == nil {
		l.booked = map[uint32][]*Booking{}
	}
	l.booked[ledger] = append(l.booked[ledger], bookings...)
	return bookings
}

func (b *Booking) apply(closing *draft, invoke Invoker) {
	numbered := closing.fork()
	numbered.edit(accountOf(b.source()), func(account *Entry) { account.Sequence++ })
	b.Before = numbered.commit()

	applied := closing.fork()
	sponsors := map[string]string{}
	outcome := xdr.TransactionResultResult{Results: &[]xdr.OperationResult{}}
	for index, op := range b.Envelope.Operations() {
		o := operation{draft: applied.fork(), submission: &b.Submission, index: index, source: b.sourceOf(op), sponsors: sponsors, invoke: invoke}
		result, succeeded := o.apply(op.Body)
		*outcome.Results = append(*outcome.Results, result)
		if succeeded {
			b.Operations = append(b.Operations, o.commit())
		} else {
			outcome.Code = xdr.TransactionResultCodeTxFailed
		}
	}
	if outcome.Code == xdr.TransactionResultCodeTxSuccess && len(sponsors) > 0 {
		outcome = xdr.TransactionResultResult{Code: xdr.TransactionResultCodeTxBadSponsorship}
	}
	if outcome.Code == xdr.TransactionResultCodeTxSuccess {
		applied.commit()
	} else {
		b.Operations = nil
	}
	b.Result = b.resultOf(outcome)
	b.Result.FeeCharged = xdr.Int64(b.fee())
}
