package accounts

import (
	"crypto/sha256"
	"math"
	"slices"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// newBalanceID returns the id of the balance that this operation makes, as stellar-core derives it.
func (o *operation) newBalanceID() xdr.ClaimableBalanceId {
	envelope := &o.submission.Envelope
	preimage := xdr.HashIdPreimage{Type: xdr.EnvelopeTypeEnvelopeTypeOpId, OperationId: &xdr.HashIdPreimageOperationId{
		SourceAccount: envelope.SourceAccount().ToAccountId(), SeqNum: xdr.SequenceNumber(envelope.SeqNum()), OpNum: xdr.Uint32(o.index),
	}}
	encoded, _ := preimage.MarshalBinary() // It has nothing that could fail.
	return xdr.ClaimableBalanceId{V0: new(xdr.Hash(sha256.Sum256(encoded)))}
}

func (o *operation) createBalance(op xdr.CreateClaimableBalanceOp, key Key) xdr.CreateClaimableBalanceResultCode {
	terms := &Terms{Asset: op.Asset}
	named := map[string]bool{}
	for _, claimant := range op.Claimants {
		named[claimant.V0.Destination.Address()] = true
		fixed := xdr.ClaimantV0{Destination: claimant.V0.Destination, Predicate: absolute(claimant.V0.Predicate, o.submission.Time.Unix())}
		terms.Claimants = append(terms.Claimants, xdr.Claimant{V0: &fixed})
	}
	if op.Amount <= 0 || len(named) == 0 || len(named) < len(op.Claimants) {
		return xdr.CreateClaimableBalanceResultCodeCreateClaimableBalanceMalformed
	}
	if hindered := o.debit(op.Asset, int64(op.Amount)); hindered != unhindered {
		return [...]xdr.CreateClaimableBalanceResultCode{
			noTrustline:   xdr.CreateClaimableBalanceResultCodeCreateClaimableBalanceNoTrust,
			notAuthorized: xdr.CreateClaimableBalanceResultCodeCreateClaimableBalanceNotAuthorized,
			outOfRange:    xdr.CreateClaimableBalanceResultCodeCreateClaimableBalanceUnderfunded,
		}[hindered]
	}
	balance := Entry{Balance: int64(op.Amount), Sponsor: o.reservePayer(o.source), Terms: terms}
	if o.sendsRevocably(op.Asset) {
		balance.Flags = uint32(xdr.ClaimableBalanceFlagsClaimableBalanceClawbackEnabledFlag)
	}
	o.put(key, balance)
	o.countReserves(key, balance, 1)
	if o.lacksReserve(balance.Sponsor) {
		return xdr.CreateClaimableBalanceResultCodeCreateClaimableBalanceLowReserve
	}
	return xdr.CreateClaimableBalanceResultCodeCreateClaimableBalanceSuccess
}

// sendsRevocably reports whether the issuer can claw back what the source holds of an asset.
func (o *operation) sendsRevocably(asset xdr.Asset) bool {
	if asset.GetIssuer() == o.source {
		issuer, _ := o.get(accountOf(o.source))
		return xdr.AccountFlags(issuer.Flags).IsAuthClawbackEnabled()
	}
	line, _ := o.get(Key{o.source, asset.StringCanonical()})
	return !asset.IsNative() && xdr.TrustLineFlags(line.Flags).IsClawbackEnabledFlag()
}

func (o *operation) claim(key Key) xdr.ClaimClaimableBalanceResultCode {
	balance, exists := o.get(key)
	if !exists {
		return xdr.ClaimClaimableBalanceResultCodeClaimClaimableBalanceDoesNotExist
	}
	mayClaim := slices.ContainsFunc(balance.Terms.Claimants, func(claimant xdr.Claimant) bool {
		return claimant.V0.Destination.Address() == o.source && holds(claimant.V0.Predicate, o.submission.Time.Unix())
	})
	if !mayClaim {
		return xdr.ClaimClaimableBalanceResultCodeClaimClaimableBalanceCannotClaim
	}
	o.remove(key)
	return [...]xdr.ClaimClaimableBalanceResultCode{
		noTrustline:   xdr.ClaimClaimableBalanceResultCodeClaimClaimableBalanceNoTrust,
		notAuthorized: xdr.ClaimClaimableBalanceResultCodeClaimClaimableBalanceNotAuthorized,
		outOfRange:    xdr.ClaimClaimableBalanceResultCodeClaimClaimableBalanceLineFull,
	}[o.move(o.source, balance.Terms.Asset, balance.Balance)]
}

// absolute returns a condition whose times count from the epoch, and not from now.
func absolute(p xdr.ClaimPredicate, now int64) xdr.ClaimPredicate {
	each := func(parts []xdr.ClaimPredicate) *[]xdr.ClaimPredicate {
		fixed := make([]xdr.ClaimPredicate, len(parts))
		for i, part := range parts {
			fixed[i] = absolute(part, now)
		}
		return &fixed
	}
	switch {
	case p.RelBefore != nil:
		deadline := xdr.Int64(now + min(int64(*p.RelBefore), math.MaxInt64-now))
		return xdr.ClaimPredicate{Type: xdr.ClaimPredicateTypeClaimPredicateBeforeAbsoluteTime, AbsBefore: &deadline}
	case p.AndPredicates != nil:
		p.AndPredicates = each(*p.AndPredicates)
	case p.OrPredicates != nil:
		p.OrPredicates = each(*p.OrPredicates)
	case p.NotPredicate != nil && *p.NotPredicate != nil:
		p.NotPredicate = new(new(absolute(**p.NotPredicate, now)))
	}
	return p
}

func holds(p xdr.ClaimPredicate, now int64) bool {
	switch {
	case p.AbsBefore != nil:
		return now < int64(*p.AbsBefore)
	case p.AndPredicates != nil:
		return !slices.ContainsFunc(*p.AndPredicates, func(part xdr.ClaimPredicate) bool { return !holds(part, now) })
	case p.OrPredicates != nil:
		return slices.ContainsFunc(*p.OrPredicates, func(part xdr.ClaimPredicate) bool { return holds(part, now) })
	case p.NotPredicate != nil:
		return *p.NotPredicate != nil && !holds(**p.NotPredicate, now)
	}
	return true
}
