package sweepcmd

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/sweepcmd/plan"
)

// totals adds up some steps, whether planned or done.
type totals struct {
	// moved is in stroops, by the asset's name. An issuer can make more than fits 64 bits.
	moved                   map[string]*big.Int
	fees                    int64
	transactions, sponsored int
}

// add takes in a step that costs a fee.
func (t *totals) add(step *plan.Step, fee int64) {
	stroops := step.Stroops
	if step.Merges && !step.IsSponsored {
		stroops -= fee
	}
	if t.moved == nil {
		t.moved = map[string]*big.Int{}
	}
	if name := step.Asset.StringCanonical(); stroops > 0 {
		t.moved[name] = new(big.Int).Add(t.of(name), big.NewInt(stroops))
	}
	t.fees += fee
	t.transactions++
	if step.IsSponsored {
		t.sponsored++
	}
}

func (t *totals) of(asset string) *big.Int { return cmp.Or(t.moved[asset], new(big.Int)) }

func (t *totals) describeMoved() string {
	const decimals = 7
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(t.moved)) {
		parts = append(parts, new(big.Rat).SetFrac(t.moved[name], big.NewInt(amount.One)).FloatString(decimals)+" "+report.AssetLabel(name))
	}
	return cmp.Or(strings.Join(parts, " and "), "nothing")
}

func (t *totals) describeFees() string { return plan.Describe(xdr.MustNewNativeAsset(), t.fees) }
