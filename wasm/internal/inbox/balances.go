package inbox

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/funds"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
)

// balances says which payments are looked up. Unless the user asked for balances, it does nothing.
type balances struct {
	lookups    *funds.Lookups // nil if they are off
	recipients *recipients
}

func newBalances(given *settings.Settings, s *session.Session, rs *recipients, out *publisher) balances {
	if given.Balances == "" {
		return balances{}
	}
	return balances{recipients: rs, lookups: funds.New(funds.Config{
		Server: s.Sources.NewLookupServer(given.Balances), Clock: s.Clock, Assets: given.Assets, Timeout: given.Timeout, Changed: out.publishPayment,
	})}
}

// consider leaves a payment to the writer that fetches for its recipient.
func (b balances) consider(p *book.Payment) {
	if b.lookups == nil {
		return
	}
	if r := b.recipients.of(p.Account); r != nil && !r.passive {
		b.lookups.Consider(p)
	}
}

func (b balances) refusal() *fault.Error {
	if b.lookups == nil {
		return invalid("balances are off. Open the inbox with a server for them")
	}
	return nil
}

func (b balances) refresh() (over func() (bool, *fault.Error)) {
	var payments []*book.Payment
	for r := range b.recipients.all {
		for _, p := range r.Payments {
			if p.Announced() {
				payments = append(payments, p)
			}
		}
	}
	return b.lookups.Refresh(payments)
}

func (b balances) expects(p *book.Payment) bool { return b.lookups != nil && b.lookups.Expects(p) }

func (b balances) step() {
	if b.lookups != nil {
		b.lookups.Step()
	}
}

func (b balances) warning() *fault.Warning {
	if b.lookups == nil {
		return nil
	}
	return b.lookups.Warning()
}
