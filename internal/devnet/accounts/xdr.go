package accounts

import (
	"strings"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// KeyOf reads the key of an account or of an asset's trustline, and no other kind.
func KeyOf(key xdr.LedgerKey) (Key, bool) {
	if account, ok := key.GetAccount(); ok {
		return accountOf(account.AccountId.Address()), true
	}
	line, ok := key.GetTrustLine()
	if !ok || !isIssued(line.Asset.Type) {
		return Key{}, false
	}
	return Key{line.AccountId.Address(), line.Asset.ToAsset().StringCanonical()}, true
}

func isIssued(kind xdr.AssetType) bool {
	return kind == xdr.AssetTypeAssetTypeCreditAlphanum4 || kind == xdr.AssetTypeAssetTypeCreditAlphanum12
}

// XDR returns the entry in Stellar's form.
func (e Entry) XDR(key Key) xdr.LedgerEntryData {
	owner := xdr.MustAddress(key.Address)
	code, issuer, issued := strings.Cut(key.Asset, ":")
	if !issued {
		return xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeAccount, Account: &xdr.AccountEntry{
			AccountId: owner, Balance: xdr.Int64(e.Balance), SeqNum: xdr.SequenceNumber(e.Sequence),
			NumSubEntries: xdr.Uint32(e.Trustlines), Thresholds: xdr.Thresholds{1},
		}}
	}
	return xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeTrustline, TrustLine: &xdr.TrustLineEntry{
		AccountId: owner, Asset: xdr.MustNewCreditAsset(code, issuer).ToTrustLineAsset(),
		Balance: xdr.Int64(e.Balance), Limit: xdr.Int64(e.Limit), Flags: xdr.Uint32(xdr.TrustLineFlagsAuthorizedFlag),
	}}
}
