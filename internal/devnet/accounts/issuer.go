package accounts

import "github.com/stellar/go-stellar-sdk/xdr"

// These are the operations by which an issuer controls its asset.

func newTrustlineFlags(issuer xdr.AccountFlags) (flags uint32) {
	if !issuer.IsAuthRequired() {
		flags |= uint32(xdr.TrustLineFlagsAuthorizedFlag)
	}
	if issuer.IsAuthClawbackEnabled() {
		flags |= uint32(xdr.TrustLineFlagsTrustlineClawbackEnabledFlag)
	}
	return flags
}

func (o *operation) setFlags(op xdr.SetOptionsOp, source Entry) xdr.SetOptionsResultCode {
	if op.ClearFlags != nil {
		source.Flags &^= uint32(*op.ClearFlags)
	}
	if op.SetFlags != nil {
		source.Flags |= uint32(*op.SetFlags)
	}
	if flags := xdr.AccountFlags(source.Flags); flags.IsAuthClawbackEnabled() && !flags.IsAuthRevocable() {
		return xdr.SetOptionsResultCodeSetOptionsAuthRevocableRequired
	}
	o.put(accountOf(o.source), source)
	return xdr.SetOptionsResultCodeSetOptionsSuccess
}

func (o *operation) setTrustlineFlags(op xdr.SetTrustLineFlagsOp, source Entry) xdr.SetTrustLineFlagsResultCode {
	key := Key{op.Trustor.Address(), op.Asset.StringCanonical()}
	line, exists := o.get(key)
	switch {
	case op.Asset.GetIssuer() != o.source || xdr.TrustLineFlags(op.SetFlags).IsClawbackEnabledFlag():
		return xdr.SetTrustLineFlagsResultCodeSetTrustLineFlagsMalformed
	case xdr.TrustLineFlags(op.ClearFlags).IsAuthorized() && !xdr.AccountFlags(source.Flags).IsAuthRevocable():
		return xdr.SetTrustLineFlagsResultCodeSetTrustLineFlagsCantRevoke
	case !exists:
		return xdr.SetTrustLineFlagsResultCodeSetTrustLineFlagsNoTrustLine
	}
	line.Flags = line.Flags&^uint32(op.ClearFlags) | uint32(op.SetFlags)
	o.put(key, line)
	return xdr.SetTrustLineFlagsResultCodeSetTrustLineFlagsSuccess
}

func (o *operation) clawBack(op xdr.ClawbackOp) xdr.ClawbackResultCode {
	key := Key{addressOf(op.From), op.Asset.StringCanonical()}
	line, exists := o.get(key)
	switch {
	case op.Asset.GetIssuer() != o.source || op.Amount <= 0:
		return xdr.ClawbackResultCodeClawbackMalformed
	case !exists:
		return xdr.ClawbackResultCodeClawbackNoTrust
	case !xdr.TrustLineFlags(line.Flags).IsClawbackEnabledFlag():
		return xdr.ClawbackResultCodeClawbackNotClawbackEnabled
	case line.Balance < int64(op.Amount):
		return xdr.ClawbackResultCodeClawbackUnderfunded
	}
	o.add(key, -int64(op.Amount))
	return xdr.ClawbackResultCodeClawbackSuccess
}

func (o *operation) clawBackBalance(key Key) xdr.ClawbackClaimableBalanceResultCode {
	balance, exists := o.get(key)
	switch {
	case !exists:
		return xdr.ClawbackClaimableBalanceResultCodeClawbackClaimableBalanceDoesNotExist
	case balance.Terms.Asset.GetIssuer() != o.source:
		return xdr.ClawbackClaimableBalanceResultCodeClawbackClaimableBalanceNotIssuer
	case balance.Flags == 0:
		return xdr.ClawbackClaimableBalanceResultCodeClawbackClaimableBalanceNotClawbackEnabled
	}
	o.remove(key)
	return xdr.ClawbackClaimableBalanceResultCodeClawbackClaimableBalanceSuccess
}
