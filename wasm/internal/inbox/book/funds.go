package book

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

// The states of a payment's account.
const (
	Open   = "open"
	Absent = "absent"
	Closed = "closed" // seen open, and now gone
)

// Funds is what a payment's account held at a ledger. The zero value has not been looked up.
type Funds struct {
	// Account is Open, Absent or Closed.
	Account string
	Ledger  uint32
	// Balances leaves out an asset with no trustline.
	Balances []Balance
	// AssetSet is the fingerprint of the assets that were asked for.
	AssetSet string
}

// Balance is an amount of an asset, as decimal text.
type Balance struct {
	Asset, Amount string
	// IsFrozen means that the issuer does not let it move, and IsRevocable that the issuer can claw it back.
	IsFrozen, IsRevocable bool
}

func (b *Balance) encode(out *json.Object) {
	out.String("asset", b.Asset)
	out.String("amount", b.Amount)
	out.BoolIfSet("frozen", b.IsFrozen)
	out.BoolIfSet("revocable", b.IsRevocable)
}

// join takes in another sighting, and reports whether that changed anything. The later one holds.
func (f *Funds) join(other Funds) (changed bool) {
	earlier := *f
	later := other
	if other.Ledger < f.Ledger {
		earlier, later = later, earlier
	}
	wasSeenOpen := earlier.Account == Open || earlier.Account == Closed
	if later.Account == Absent && wasSeenOpen {
		later.Account = Closed
	}
	sameAccount := later.Account == f.Account && later.Ledger == f.Ledger
	sameBalances := later.AssetSet == f.AssetSet && slices.Equal(later.Balances, f.Balances)
	*f = later
	return !sameAccount || !sameBalances
}

// addUnasked adds those of an index's balances that an open account lacks. A lookup shows only the assets that it asked for.
func (f *Funds) addUnasked(indexed []Balance) {
	for _, balance := range indexed {
		isShown := slices.ContainsFunc(f.Balances, func(shown Balance) bool { return shown.Asset == balance.Asset })
		if f.Account == Open && !isShown {
			f.Balances = append(slices.Clip(f.Balances), balance)
		}
	}
}

// encode returns the object that hosts receive. The caller may add members before it closes it.
func (f *Funds) encode() *json.Object {
	var balances json.List
	for _, balance := range f.Balances {
		var out json.Object
		balance.encode(&out)
		balances.Add(out.Close())
	}
	var out json.Object
	out.String("account", f.Account)
	out.Int("ledger", int64(f.Ledger))
	out.Raw("balances", balances.Text())
	return &out
}

// record returns the members that are stored.
func (f *Funds) record() string {
	out := f.encode()
	out.String("assetSet", f.AssetSet)
	return members(out)
}

func decodeFunds(r *record) (f Funds, ok bool) {
	j := &json.Reader{Data: r.value}
	for name := range j.Members() {
		switch string(name) {
		case "account":
			f.Account = j.Text()
		case "ledger":
			f.Ledger = j.Uint32()
		case "assetSet":
			f.AssetSet = j.Text()
		case "balances":
			for range j.Elements() {
				f.Balances = append(f.Balances, decodeBalance(j))
				j.Require(len(f.Balances) <= event.MaxEntries) // they came in one reply
			}
		default:
			j.Skip()
		}
	}
	return f, j.Finish() && f.Ledger != 0
}

func decodeBalance(j *json.Reader) (b Balance) {
	for name := range j.Members() {
		switch string(name) {
		case "asset":
			b.Asset = j.Text()
		case "amount":
			b.Amount = j.Text()
		case "frozen":
			b.IsFrozen = j.Bool()
		case "revocable":
			b.IsRevocable = j.Bool()
		default:
			j.Skip()
		}
	}
	return b
}
