package funds

import (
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
	// reached is the newest ledger that is known to have closed, from the inbox's tip and the figures that they have.
	reached uint32
	// found has the Funds of each, once a sound reply has been read.
	found []book.Funds
}

func newRequest(asked []*tracked, assets []asset.Asset, tip uint32, isOfFalseLedger func(*book.Payment) bool) *request {
	r := &request{assets: assets, asked: asked, reached: tip}
	for _, t := range asked {
		if !isOfFalseLedger(t.Payment) {
			r.reached = max(r.reached, t.Funds.Ledger)
		}
		account, _ := text.DecodeStrkey(text.Account, []byte(t.Address))
		for _, held := range assets {
			r.keys = append(r.keys, held.KeyFor(&account))
		}
	}
	return r
}

func (r *request) read(entries rpc.Entries) source.Outcome {
	if r.reached > entries.Ledger+chain.TenMinutes {
		cause := "it is at ledger " + text.Int(entries.Ledger) + ", far behind the chain's " + text.Int(r.reached)
		return source.Outcome{Trouble: source.Trouble{Cure: source.Retry, Cause: cause}}
	}
	for i := range r.asked {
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
		balance := book.Balance{Asset: held.Name, Amount: amount}
		if held != asset.Native {
			if balance.IsFrozen, balance.IsRevocable, ok = asset.FlagsIn(entries[i], keys[i]); !ok {
				return found, false
			}
		}
		found.Balances = append(found.Balances, balance)
	}
	return found, true
}
