// Package assettest writes ledger entries with go-stellar-sdk, for tests to compare with.
package assettest

import (
	"strings"

	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"
)

// Issuer is the account whose key is all zeros.
var Issuer = strkey.MustEncode(strkey.VersionByteAccountID, make([]byte, 32))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Entry returns an entry and its key as go-stellar-sdk writes them.
func Entry(address, asset string, stroops int64) (key string, entry []byte) {
	return EntryWithFlags(address, asset, stroops, xdr.TrustLineFlagsAuthorizedFlag)
}

// EntryWithFlags is Entry for a trustline that has these flags.
func EntryWithFlags(address, asset string, stroops int64, flags xdr.TrustLineFlags) (key string, entry []byte) {
	owner := xdr.MustAddress(address)
	data := xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeAccount, Account: &xdr.AccountEntry{AccountId: owner, Balance: xdr.Int64(stroops), SeqNum: 7, HomeDomain: "example"}}
	if code, by, issued := strings.Cut(asset, ":"); issued {
		line := xdr.TrustLineEntry{AccountId: owner, Asset: xdr.MustNewCreditAsset(code, by).ToTrustLineAsset(), Balance: xdr.Int64(stroops), Limit: 9, Flags: xdr.Uint32(flags)}
		data = xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeTrustline, TrustLine: &line}
	}
	return string(must(must(data.LedgerKey()).MarshalBinary())), must(data.MarshalBinary())
}
