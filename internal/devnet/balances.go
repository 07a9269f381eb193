package devnet

import (
	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/keypair"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

// Native is the name of XLM.
const Native = accounts.Native

// Asset is the issued asset of the planted payments that have one.
var Asset = "USDC:" + issuer.Address()

var issuer = namedAccount("issuer")

// Balance is an amount of Native or of a CODE:ISSUER, with seven decimals.
type Balance struct {
	Asset  string `json:"asset"`
	Amount string `json:"amount"`
}

func namedAccount(name string) *keypair.Full {
	return must(keypair.FromRawSeed([32]byte(hash("stealthscan devnet account ", []byte(name)))))
}

// Balances returns what an address holds now of Native and of Asset, in that order. It leaves out an entry that does not exist.
func (c *Chain) Balances(address string) (balances []Balance) {
	v := c.view()
	for _, asset := range []string{Native, Asset} {
		if entry, exists := v.books.open().Get(accounts.Key{Address: address, Asset: asset}, v.Latest); exists {
			balances = append(balances, Balance{asset, amount.StringFromInt64(entry.Balance)})
		}
	}
	return balances
}

// SetBalance makes or changes an account, for Native, or else a trustline, as of the latest ledger.
func (c *Chain) SetBalance(address, asset, decimal string) {
	v := c.view()
	v.books.open().Set(accounts.Key{Address: address, Asset: asset}, must(amount.ParseInt64(decimal)), v.Latest)
}

// RemoveBalance deletes an account, for Native, or else a trustline, as of the latest ledger.
func (c *Chain) RemoveBalance(address, asset string) {
	v := c.view()
	v.books.open().Remove(accounts.Key{Address: address, Asset: asset}, v.Latest)
}
