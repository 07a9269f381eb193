package funds

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/asset"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/rpc"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// request asks for each asset of some payments.
type request struct {
	assets []asset.Asset
	asked  []*tracked
	// keys has a payment's together, in the order of the assets.
	keys []string
	// found has the Funds of each, once a sound reply has been read.
	found []book.Funds
}

// newRequest takes the first of some payments, and stops short of one that is not served, or of an address that it has: a server refuses a repeated key.
func newRequest(offered []*tracked, assets []asset.Asset, serves func(*book.Account) bool) *request {
	r := &request{assets: assets}
	for _, t := range offered {
		if !serves(t.Account) || slices.ContainsFunc(r.asked, func(other *tracked) bool { return other.Address == t.Address }) {
			break
		}
		r.asked = append(r.asked, t)
		account, _ := text.DecodeStrkey(text.Account, []byte(t.Address))
		for _, held := range assets {
			r.keys = append(r.keys, held.KeyFor(&account))
		}
	}
	return r
}

func (r *request) read(entries rpc.Entries) source.Outcome {
	for i, t := range r.asked {
		if t.Funds.Ledger > entries.Ledger+chain.TenMinutes {
			cause := "it is at ledger " + text.Int(entries.Ledger) + ", far behind the last lookup's " + text.Int(t.Funds.Ledger)
			return source.Outcome{Trouble: source.Trouble{Cure: source.Retry, Cause: cause}}
		}
		at := i * len(r.assets)
		found, ok := fundsIn(entries.Data[at:], r.keys[at:], r.assets)
		if !ok {
			return source.Outcome{Trouble: source.Contradiction("an entry is not its key's")}
		}
		found.Ledger = entries.Ledger
		r.found = append(r.found, found)
	}
	return source.Outcome{}
}

// fundsIn reads the entries of one account, which come first.
func fundsIn(entries [][]byte, keys []string, assets []asset.Asset) (book.Funds, bool) {
	found := book.Funds{Account: book.Absent}
	for i, held := range assets {
		if entries[i] == nil {
			continue
		}
		amount, ok := asset.AmountIn(entries[i], keys[i])
		if !ok || entries[0] == nil {
			return found, false
		}
		found.Account = book.Open
		found.Balances = append(found.Balances, book.Balance{Asset: held.Name, Amount: amount})
	}
	return found, true
}
