package plan

import (
	"strings"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/txnbuild"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
)

// Describe names an amount of an asset, for a person.
func Describe(asset xdr.Asset, stroops int64) string {
	return amount.StringFromInt64(stroops) + " " + report.AssetLabel(asset.StringCanonical())
}

func buildable(asset xdr.Asset) txnbuild.Asset {
	if asset.IsNative() {
		return txnbuild.NativeAsset{}
	}
	return txnbuild.CreditAsset{Code: strings.TrimRight(asset.GetCode(), "\x00"), Issuer: asset.GetIssuer()}
}
