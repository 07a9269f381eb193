package book

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/wasm/internal/format/asset"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// These say why a payment's transfers may lack some. docs/inbox.md explains each.
const (
	capped        = "capped"
	oldAccount    = "old_account"
	unseenBalance = "unseen_balance"
	beforeIndex   = "before_index"
	indexGap      = "index_gap"
	unread        = "unread"
)

var (
	markNames = [transferformat.Reasons]string{
		transferformat.OldAccount:    oldAccount,
		transferformat.UnseenBalance: unseenBalance,
		transferformat.Capped:        capped,
		transferformat.NotRepeated:   capped,
	}
	kindNames = [...]string{transferformat.Received: "received", transferformat.Offered: "offered", transferformat.Sent: "sent"}
	memoNames = [...]string{transferformat.TextMemo: "text", transferformat.IDMemo: "id", transferformat.HashMemo: "hash", transferformat.ReturnMemo: "return"}
)

// statement is what a payment's rows come to.
type statement struct {
	transfers, claimable json.List
	// funds has no Account until a row shows that one has existed.
	funds Funds
	// mark is the reason of the row that says most about what is missing, or is empty.
	mark string
}

func statementOf(p *Payment) (s statement) {
	for _, r := range p.Rows {
		if r.encoded != "" {
			s.add(r)
		}
	}
	return s
}

func (s *statement) add(r *Row) {
	row := r.Decode()
	if row.Kind == transferformat.Partial {
		isOutdated := row.Reason == transferformat.NotRepeated && row.Ledger != r.Payment.FirstLedger()
		if !isOutdated {
			s.mark = markNames[row.Reason]
		}
		return
	}
	s.funds.Ledger = max(s.funds.Ledger, row.Ledger)
	var out json.Object
	switch {
	case row.Kind.IsTransfer():
		r.Describe(&out)
		s.transfers.Add(out.Close())
	case row.Kind == transferformat.Claimable:
		// Stellar's SDKs write the kind of id first, and there is only one.
		out.String("id", "00000000"+r.subject[len(claimableSubject):])
		balanceIn(row).encode(&out)
		s.claimable.Add(out.Close())
	case row.Kind == transferformat.Holding:
		s.funds.Account = Open
		s.funds.Balances = append(s.funds.Balances, *balanceIn(row))
	case row.Kind == transferformat.Removed && row.Asset.IsNative():
		s.funds.Account = Closed
	}
}

func balanceIn(row *transferformat.Row) *Balance {
	return &Balance{
		Asset:       asset.NameOf(&row.Asset),
		Amount:      asset.Amount(row.Amount),
		IsFrozen:    row.Has(transferformat.Frozen),
		IsRevocable: row.Has(transferformat.Revocable),
	}
}

// Describe starts the object that hosts receive for a transfer. It lacks the recipient.
func (r *Row) Describe(out *json.Object) {
	row := r.Decode()
	out.String("id", r.subject)
	out.String("kind", kindNames[min(row.Kind, transferformat.Sent)])
	balanceIn(row).encode(out)
	out.String("stealthAddress", r.Payment.Address)
	out.Int("ledger", int64(row.Ledger))
	out.String("time", text.Time(row.Time))
	if row.HasCounterparty {
		out.Bytes("counterparty", text.AppendStrkey(nil, text.Account, row.Counterparty[:]))
	}
	if row.Memo.Type != transferformat.NoMemo {
		var memo json.Object
		memo.String("type", memoNames[row.Memo.Type])
		memo.String("value", row.Memo.Value)
		out.Raw("memo", string(memo.Close()))
	}
}

// IsRead reports whether the index has been read from a payment's announcement on.
func (b *Book) IsRead(p *Payment) bool {
	own, ofGroup := &p.Account.Transfers, b.Group.transfersFor(p.Account)
	if len(own.Stages)+len(ofGroup.Stages) == 0 {
		return false
	}
	contract := slices.IndexFunc(b.Contracts.Listed, func(c Contract) bool { return strings.Contains(p.best.Members, `"contractId":"`+c.ID) })
	ledger := p.FirstLedger()
	return contract >= 0 && (own.has(contract, ledger) || ledger >= p.Account.FollowsFrom && ofGroup.has(contract, ledger))
}

// Describe starts the object that hosts receive for a payment. It lacks the recipient, and any lookup from before a ledger.
func (b *Book) Describe(p *Payment, object *json.Object, fundsFrom uint32) {
	object.Continue(p.best.Members)
	var funds Funds
	if p.Funds.Ledger >= fundsFrom {
		funds = p.Funds
	}
	var s statement
	if b.ShowsTransfers {
		s = statementOf(p)
	}
	if isRead := b.ShowsTransfers && b.IsRead(p); isRead || len(s.transfers) > 0 {
		doubt := cmp.Or(s.mark, p.Account.Transfers.doubt(p.FirstLedger()), b.Group.transfersFor(p.Account).doubt(p.FirstLedger()))
		if !isRead {
			doubt = cmp.Or(doubt, unread)
		}
		object.Raw("transfers", s.transfers.Text())
		object.BoolIfSet("transfersArePartial", doubt != "")
		object.StringIfSet("whyPartial", doubt)
		// An account of which a partial list says nothing may exist all the same.
		if doubt == "" || s.funds.Account != "" || len(s.claimable) > 0 {
			s.funds.Account = cmp.Or(s.funds.Account, Absent)
			s.funds.Ledger = max(s.funds.Ledger, p.FirstLedger())
			funds.join(s.funds)
		}
	}
	if funds.Ledger != 0 {
		out := funds.encode()
		out.ListIfSet("claimable", s.claimable)
		object.Raw("funds", string(out.Close()))
	}
	object.Raw("announcements", p.encodeIDs())
}
