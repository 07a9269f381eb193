package plan

import (
	"slices"
	"time"

	"github.com/stellar/go-stellar-sdk/xdr"
)

func mayClaim(balance *xdr.ClaimableBalanceEntry, address string, now time.Time) bool {
	return slices.ContainsFunc(balance.Claimants, func(claimant xdr.Claimant) bool {
		return claimant.V0.Destination.Address() == address && holds(claimant.V0.Predicate, now)
	})
}

// holds is for the condition in an entry, whose times all count from the epoch.
func holds(condition xdr.ClaimPredicate, now time.Time) bool {
	partHolds := func(part xdr.ClaimPredicate) bool { return holds(part, now) }
	partFails := func(part xdr.ClaimPredicate) bool { return !holds(part, now) }
	switch condition.Type {
	case xdr.ClaimPredicateTypeClaimPredicateUnconditional:
		return true
	case xdr.ClaimPredicateTypeClaimPredicateAnd:
		return !slices.ContainsFunc(*condition.AndPredicates, partFails)
	case xdr.ClaimPredicateTypeClaimPredicateOr:
		return slices.ContainsFunc(*condition.OrPredicates, partHolds)
	case xdr.ClaimPredicateTypeClaimPredicateNot:
		return *condition.NotPredicate != nil && partFails(**condition.NotPredicate)
	case xdr.ClaimPredicateTypeClaimPredicateBeforeAbsoluteTime:
		return now.Unix() < int64(*condition.AbsBefore)
	}
	return false
}
