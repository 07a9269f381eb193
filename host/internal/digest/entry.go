package digest

import (
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// holdingKey names an account, if its asset is XLM, and otherwise a trustline.
type holdingKey struct {
	address [32]byte
	asset   transferformat.Asset
}

// holding is the state of an account or a trustline.
type holding struct {
	holdingKey
	amount int64
	flags  transferformat.Flags
}

// holdingIn reports false for any other kind of entry, and for the shares of a pool.
func holdingIn(entry xdr.LedgerEntryDataView) (h holding, ok bool) {
	switch entry.MustType() {
	case xdr.LedgerEntryTypeAccount:
		account := entry.MustAccount()
		h.address = keyOf(account.MustAccountId())
		h.amount = account.MustBalance().MustValue()
		return h, true
	case xdr.LedgerEntryTypeTrustline:
		line := entry.MustTrustLine()
		h.address = keyOf(line.MustAccountId())
		h.amount = line.MustBalance().MustValue()
		flags := xdr.TrustLineFlags(line.MustFlags().MustValue())
		if !flags.IsAuthorized() {
			h.flags |= transferformat.Frozen
		}
		if flags.IsClawbackEnabledFlag() {
			h.flags |= transferformat.Revocable
		}
		h.asset, ok = assetOf(line.MustAsset())
		return h, ok
	}
	return h, false
}

// holdingNamedBy is holdingIn for a key.
func holdingNamedBy(key xdr.LedgerKeyView) (named holdingKey, ok bool) {
	switch key.MustType() {
	case xdr.LedgerEntryTypeAccount:
		return holdingKey{address: keyOf(key.MustAccount().MustAccountId())}, true
	case xdr.LedgerEntryTypeTrustline:
		line := key.MustTrustLine()
		named.address = keyOf(line.MustAccountId())
		named.asset, ok = assetOf(line.MustAsset())
	}
	return named, ok
}

// assetView is an Asset or a TrustLineAsset.
type assetView interface {
	~[]byte
	MustType() xdr.AssetType
	MustAlphaNum4() xdr.AlphaNum4View
	MustAlphaNum12() xdr.AlphaNum12View
}

// assetOf reports false for the shares of a pool, and for a code that the network does not allow.
func assetOf[V assetView](view V) (asset transferformat.Asset, ok bool) {
	switch view.MustType() {
	case xdr.AssetTypeAssetTypeNative:
		return asset, true
	case xdr.AssetTypeAssetTypeCreditAlphanum4:
		code := view.MustAlphaNum4().MustAssetCode().MustValue()
		copy(asset.Code[:], code[:])
		asset.Issuer = keyOf(view.MustAlphaNum4().MustIssuer())
	case xdr.AssetTypeAssetTypeCreditAlphanum12:
		asset.Code = view.MustAlphaNum12().MustAssetCode().MustValue()
		asset.Issuer = keyOf(view.MustAlphaNum12().MustIssuer())
	}
	return asset, asset.CodeLength() > 0
}

// balance is a claimable balance.
type balance struct {
	id        [32]byte
	claimants [][32]byte
	asset     transferformat.Asset
	amount    int64
	// flags may have Owned and Revocable.
	flags transferformat.Flags
}

// balanceIn reports false for any other kind of entry.
func balanceIn(entry xdr.LedgerEntryDataView) (b balance, ok bool) {
	if entry.MustType() != xdr.LedgerEntryTypeClaimableBalance {
		return b, false
	}
	fields := must(entry.MustClaimableBalance().Fields())
	claimants := fields.Claimants.MustAll()
	b.id = fields.BalanceId.MustV0().MustValue()
	b.claimants = claimantsOf(claimants)
	b.amount = fields.Amount.MustValue()
	if len(claimants) == 1 && claimants[0].MustV0().MustPredicate().MustType() == xdr.ClaimPredicateTypeClaimPredicateUnconditional {
		b.flags |= transferformat.Owned
	}
	if fields.Ext.MustV() == 1 && xdr.ClaimableBalanceFlags(fields.Ext.MustV1().MustFlags().MustValue()).IsClawbackEnabled() {
		b.flags |= transferformat.Revocable
	}
	b.asset, ok = assetOf(fields.Asset)
	return b, ok
}

func claimantsOf(claimants []xdr.ClaimantView) [][32]byte {
	keys := make([][32]byte, len(claimants))
	for i, claimant := range claimants {
		keys[i] = keyOf(claimant.MustV0().MustDestination())
	}
	return keys
}

func (b *balance) isOwned() bool { return b.flags&transferformat.Owned != 0 }

// entryIn returns the entry of a change, or nil for a removal, which has only a key.
func entryIn(change xdr.LedgerEntryChangeView) xdr.LedgerEntryDataView {
	switch change.MustType() {
	case xdr.LedgerEntryChangeTypeLedgerEntryCreated:
		return change.MustCreated().MustData()
	case xdr.LedgerEntryChangeTypeLedgerEntryUpdated:
		return change.MustUpdated().MustData()
	case xdr.LedgerEntryChangeTypeLedgerEntryState:
		return change.MustState().MustData()
	case xdr.LedgerEntryChangeTypeLedgerEntryRemoved:
		return nil
	}
	return change.MustRestored().MustData()
}
