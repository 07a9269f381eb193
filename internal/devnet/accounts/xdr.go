package accounts

import (
	"encoding/hex"
	"strings"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// KeyOf reads the key of an account, of an asset's trustline or of a claimable balance, and no other kind.
func KeyOf(key xdr.LedgerKey) (Key, bool) {
	if account, ok := key.GetAccount(); ok {
		return accountOf(account.AccountId.Address()), true
	}
	if balance, ok := key.GetClaimableBalance(); ok {
		return balanceOf(balance.BalanceId), true
	}
	line, ok := key.GetTrustLine()
	if !ok || !isIssued(line.Asset.Type) {
		return Key{}, false
	}
	return Key{line.AccountId.Address(), line.Asset.ToAsset().StringCanonical()}, true
}

func balanceOf(id xdr.ClaimableBalanceId) Key { return Key{id.V0.HexString(), Claimable} }

func isIssued(kind xdr.AssetType) bool {
	return kind == xdr.AssetTypeAssetTypeCreditAlphanum4 || kind == xdr.AssetTypeAssetTypeCreditAlphanum12
}

// XDR returns the entry in Stellar's form.
func (e Entry) XDR(key Key) xdr.LedgerEntryData {
	switch key.Asset {
	case Native:
		return xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeAccount, Account: e.account(key)}
	case Claimable:
		return xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeClaimableBalance, ClaimableBalance: e.claimableBalance(key)}
	}
	code, issuer, _ := strings.Cut(key.Asset, ":")
	return xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeTrustline, TrustLine: &xdr.TrustLineEntry{
		AccountId: xdr.MustAddress(key.Address), Asset: xdr.MustNewCreditAsset(code, issuer).ToTrustLineAsset(),
		Balance: xdr.Int64(e.Balance), Limit: xdr.Int64(e.Limit), Flags: xdr.Uint32(e.Flags),
	}}
}

func (e Entry) account(key Key) *xdr.AccountEntry {
	account := &xdr.AccountEntry{
		AccountId: xdr.MustAddress(key.Address), Balance: xdr.Int64(e.Balance), SeqNum: xdr.SequenceNumber(e.Sequence),
		NumSubEntries: xdr.Uint32(e.Trustlines), Flags: xdr.Uint32(e.Flags), Thresholds: xdr.Thresholds{1},
	}
	if e.Sponsoring+e.Sponsored > 0 {
		counts := &xdr.AccountEntryExtensionV2{NumSponsoring: xdr.Uint32(e.Sponsoring), NumSponsored: xdr.Uint32(e.Sponsored)}
		account.Ext = xdr.AccountEntryExt{V: 1, V1: &xdr.AccountEntryExtensionV1{Ext: xdr.AccountEntryExtensionV1Ext{V: 2, V2: counts}}}
	}
	return account
}

func (e Entry) claimableBalance(key Key) *xdr.ClaimableBalanceEntry {
	id, _ := hex.DecodeString(key.Address) // balanceOf wrote it.
	balance := &xdr.ClaimableBalanceEntry{
		BalanceId: xdr.ClaimableBalanceId{V0: (*xdr.Hash)(id)}, Claimants: e.Terms.Claimants, Asset: e.Terms.Asset, Amount: xdr.Int64(e.Balance),
	}
	if e.Flags != 0 {
		balance.Ext = xdr.ClaimableBalanceEntryExt{V: 1, V1: &xdr.ClaimableBalanceEntryExtensionV1{Flags: xdr.Uint32(e.Flags)}}
	}
	return balance
}

func (e Entry) whole(key Key) *xdr.LedgerEntry {
	entry := &xdr.LedgerEntry{LastModifiedLedgerSeq: xdr.Uint32(e.Modified), Data: e.XDR(key)}
	if e.Sponsor != "" {
		entry.Ext = xdr.LedgerEntryExt{V: 1, V1: &xdr.LedgerEntryExtensionV1{SponsoringId: xdr.MustAddressPtr(e.Sponsor)}}
	}
	return entry
}

// changesOf returns how an entry changed. Either side is nil where it does not exist.
func changesOf(key Key, before, after *Entry) xdr.LedgerEntryChanges {
	switch {
	case before == nil && after == nil:
		return nil
	case before == nil:
		return xdr.LedgerEntryChanges{{Type: xdr.LedgerEntryChangeTypeLedgerEntryCreated, Created: after.whole(key)}}
	}
	state := xdr.LedgerEntryChange{Type: xdr.LedgerEntryChangeTypeLedgerEntryState, State: before.whole(key)}
	if after != nil {
		return xdr.LedgerEntryChanges{state, {Type: xdr.LedgerEntryChangeTypeLedgerEntryUpdated, Updated: after.whole(key)}}
	}
	removed, _ := state.State.LedgerKey() // Each kind that is here has a key.
	return xdr.LedgerEntryChanges{state, {Type: xdr.LedgerEntryChangeTypeLedgerEntryRemoved, Removed: &removed}}
}
