package book

import (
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
		if r.isKnown() {
			s.add(r)
		}
	}
	return s
}

func (s *statement) add(r *Row) {
	row := r.Decode()
	if row.Kind == transferformat.Partial {
		// A cap says most, since it means that transfers are known to be hidden.
		if r.Payment.isConcernedBy(row) && s.mark != capped {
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
		out.BoolIfSet("offered", !row.Has(transferformat.Owned))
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
	// A payment keeps its announcement as JSON alone, so that opening a store parses none.
	contract := slices.IndexFunc(b.Contracts.Listed, func(c Contract) bool { return strings.Contains(p.best.Members, `"contractId":"`+c.ID) })
	ledger := p.FirstLedger()
	return contract >= 0 && (own.has(contract, ledger) || ledger >= p.Account.FollowsFrom && ofGroup.has(contract, ledger))
}
