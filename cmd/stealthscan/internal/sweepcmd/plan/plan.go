// Package plan works out the transactions that empty one stealth address. It goes by the ledger's entries alone, and keeps
// no record of its own. So after any interruption, planning again gives just what is left to do.
package plan

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/txnbuild"
	"github.com/stellar/go-stellar-sdk/xdr"
)

const (
	// baseReserve is in stroops. An account keeps two, and one more for each subentry.
	baseReserve = amount.One / 2
	// MostBorrowed is the reserve of an account with one trustline.
	MostBorrowed = 3 * baseReserve
	// mostClaims leaves room for the other operations, of the 100 that a transaction may have.
	mostClaims = 90
)

// Terms are the same for every address of a sweep.
type Terms struct {
	To string
	// Assets are those to move, with XLM first.
	Assets []Asset
	// Sponsor is the account that pays where an address cannot, or is empty.
	Sponsor string
	// HasMemo means that To may be an exchange, which may credit a payment and not a merge.
	HasMemo bool
	// MaxFee is the most that is offered for one operation, in stroops.
	MaxFee int64
}

// Asset is one that is to be moved.
type Asset struct {
	xdr.Asset
	// NeedsApproval means that its issuer must authorize each new trustline.
	NeedsApproval bool
}

// Holdings are the entries of one address.
type Holdings struct {
	Address string
	// Account is nil if there is none.
	Account    *xdr.AccountEntry
	Trustlines []*xdr.TrustLineEntry
	Claimable  []*xdr.ClaimableBalanceEntry
}

// Plan is what is to be done for one address.
type Plan struct {
	// Steps are in order. Each is a transaction, which must have succeeded before the next is sent.
	Steps []Step
	// Stuck says why some money that is the address's cannot be moved, and Notes what else stays behind.
	Stuck, Notes []string
}

// Step is one transaction. It names one stealth address, so that it links no two of them.
type Step struct {
	Operations []txnbuild.Operation
	// IsSponsored makes the sponsor its source, which pays the fee. Otherwise the address is.
	IsSponsored bool
	// Borrows means that the sponsor lends it a reserve, which comes back by the address's last step.
	Borrows bool
	// FeeOffered is for each operation. The network charges less unless it is busy.
	FeeOffered int64
	// Actions says what it does, in words.
	Actions []string

	// Stroops of Asset go to the destination. If Merges is set and the address pays, the fee comes out of those.
	Asset   xdr.Asset
	Stroops int64
	Merges  bool
}

// MaxFee is the most that the step can cost, in stroops.
func (s *Step) MaxFee() int64 { return s.FeeOffered * int64(len(s.Operations)) }

func (s *Step) add(action string, operations ...txnbuild.Operation) {
	s.Operations = append(s.Operations, operations...)
	if action != "" {
		s.Actions = append(s.Actions, action)
	}
}

// planner follows an address through the steps that it has planned so far.
type planner struct {
	Plan
	terms   *Terms
	address string

	hasAccount bool
	// spendable is the XLM above its reserve, were each fee as high as it may be.
	balance, spendable int64
	// blockers counts the entries that keep it from being merged.
	blockers int
}

// Spendable returns the stroops that an account has above its reserve.
func Spendable(account *xdr.AccountEntry) int64 {
	reserves := 2 + int64(account.NumSubEntries) + int64(account.NumSponsoring()) - int64(account.NumSponsored())
	return int64(account.Balance) - reserves*baseReserve - int64(account.Liabilities().Selling)
}

// For returns the plan for some holdings, as of a time.
func For(h *Holdings, terms *Terms, now time.Time) Plan {
	p := planner{terms: terms, address: h.Address}
	if account := h.Account; account != nil {
		p.hasAccount = true
		p.balance = int64(account.Balance)
		p.spendable = Spendable(account)
		p.blockers = int(account.NumSubEntries) - len(account.Signers) + int(account.NumSponsoring())
	}
	for _, asset := range terms.Assets {
		p.move(asset, h.trustlineOf(asset.Asset), p.claimsOf(h, asset.Asset, now))
	}
	p.passOverUnlisted(h)
	p.close()
	return p.Plan
}

func (h *Holdings) trustlineOf(asset xdr.Asset) *xdr.TrustLineEntry {
	for _, line := range h.Trustlines {
		if line.Asset.ToAsset().Equals(asset) {
			return line
		}
	}
	return nil
}

// claimsOf returns the balances of an asset that the address may claim now.
func (p *planner) claimsOf(h *Holdings, asset xdr.Asset, now time.Time) (claims []*xdr.ClaimableBalanceEntry) {
	for _, balance := range h.Claimable {
		switch {
		case !balance.Asset.Equals(asset):
		case mayClaim(balance, h.Address, now):
			claims = append(claims, balance)
		default:
			p.Notes = append(p.Notes, fmt.Sprintf("an offer of %s cannot be claimed now", Describe(asset, int64(balance.Amount))))
		}
	}
	return claims
}

// move plans the steps for one asset, but for the XLM in the account. line is nil if there is no trustline.
func (p *planner) move(asset Asset, line *xdr.TrustLineEntry, claims []*xdr.ClaimableBalanceEntry) {
	for len(claims) > 0 || line != nil {
		var held int64
		if line != nil {
			held = int64(line.Balance)
		}
		batch, stroops := takeClaims(claims, held)
		if obstacle := obstacleTo(asset, line, stroops); obstacle != "" {
			p.Stuck = append(p.Stuck, Describe(asset.Asset, stroops)+" "+obstacle)
			return
		}
		claims = claims[len(batch):]
		// An issuer's approval goes with the trustline, so that stays for as long as there is more to claim.
		keepsLine := line != nil && len(claims) > 0
		step, isPaidFor := p.stepFor(asset.Asset, lineUse{exists: line != nil, stays: keepsLine}, batch, stroops)
		if !isPaidFor {
			if stroops > 0 {
				p.Stuck = append(p.Stuck, Describe(asset.Asset, stroops)+" "+needsSponsor)
			}
			return
		}
		p.commit(step)
		p.hasAccount = true
		if keepsLine {
			line = &xdr.TrustLineEntry{Flags: line.Flags}
		} else if line != nil {
			p.blockers--
			line = nil
		}
	}
}

const needsSponsor = "needs a second account to pay its fee or its reserve (--sponsor-file)"

// takeClaims returns the first claims that fit one transaction and one trustline, and what that then holds.
func takeClaims(claims []*xdr.ClaimableBalanceEntry, held int64) (batch []*xdr.ClaimableBalanceEntry, stroops int64) {
	stroops = held
	for _, claim := range claims {
		if len(batch) == mostClaims || int64(claim.Amount) > math.MaxInt64-stroops {
			break
		}
		batch = append(batch, claim)
		stroops += int64(claim.Amount)
	}
	return batch, stroops
}

func obstacleTo(asset Asset, line *xdr.TrustLineEntry, stroops int64) string {
	switch {
	case line == nil && asset.NeedsApproval:
		return "cannot be claimed until its issuer approves a trustline"
	case line == nil:
		return ""
	case stroops > 0 && !xdr.TrustLineFlags(line.Flags).IsAuthorized():
		return "is frozen by its issuer"
	case line.Liabilities() != xdr.Liabilities{}:
		return "is tied up in an offer to trade"
	}
	return ""
}

// lineUse says whether an address has a trustline before a step, and after it.
type lineUse struct{ exists, stays bool }

// stepFor returns the step that claims some balances, and sends on all of their asset. It reports false if nobody can pay for that.
func (p *planner) stepFor(asset xdr.Asset, use lineUse, claims []*xdr.ClaimableBalanceEntry, stroops int64) (_ Step, isPaidFor bool) {
	line := buildable(asset).MustToChangeTrustAsset()
	step := Step{Asset: asset, Stroops: stroops}
	if !p.hasAccount {
		step.add("open the account", &txnbuild.CreateAccount{Destination: p.address, Amount: "0"})
	}
	if len(claims) > 0 && !asset.IsNative() {
		step.add("", &txnbuild.ChangeTrust{SourceAccount: p.address, Line: line, Limit: txnbuild.MaxTrustlineLimit})
	}
	// The operations so far make the entries that need a reserve.
	making := len(step.Operations)
	for _, claim := range claims {
		id, _ := xdr.MarshalHex(claim.BalanceId) // It was decoded from XDR.
		step.add("", &txnbuild.ClaimClaimableBalance{SourceAccount: p.address, BalanceID: id})
	}
	if len(claims) > 0 {
		step.add(fmt.Sprintf("claim %d of its balances", len(claims)))
	}
	if stroops > 0 {
		step.add("send "+Describe(asset, stroops), p.payment(asset, stroops))
	}
	if !asset.IsNative() && !use.stays {
		step.add("drop the trustline", &txnbuild.ChangeTrust{SourceAccount: p.address, Line: line, Limit: "0"})
	}

	var reserve int64
	if !use.exists && !asset.IsNative() {
		reserve = baseReserve
	}
	isPaidFor = p.choosePayer(&step, reserve, p.terms.MaxFee)
	if step.IsSponsored && (!p.hasAccount || reserve > 0) {
		step.Borrows = true
		begin := []txnbuild.Operation{&txnbuild.BeginSponsoringFutureReserves{SponsoredID: p.address}}
		end := []txnbuild.Operation{&txnbuild.EndSponsoringFutureReserves{SourceAccount: p.address}}
		step.Operations = slices.Concat(begin, step.Operations[:making], end, step.Operations[making:])
	}
	return step, isPaidFor
}

func (p *planner) payment(asset xdr.Asset, stroops int64) txnbuild.Operation {
	return &txnbuild.Payment{SourceAccount: p.address, Destination: p.terms.To, Asset: buildable(asset), Amount: amount.StringFromInt64(stroops)}
}

// choosePayer has the address pay for a step if it can, since a sponsor links the addresses that it pays for. It reports false if nobody can.
func (p *planner) choosePayer(step *Step, reserve, maxFee int64) (isPaidFor bool) {
	// The last step must be paid for too.
	operations := int64(len(step.Operations))
	if !step.Merges {
		operations++
	}
	step.FeeOffered = min(maxFee, (p.spendable-reserve)/operations)
	if p.hasAccount && step.FeeOffered >= txnbuild.MinBaseFee {
		return true
	}
	step.IsSponsored = true
	step.FeeOffered = p.terms.MaxFee
	return p.terms.Sponsor != ""
}

func (p *planner) commit(step Step) {
	if !step.IsSponsored {
		p.balance -= step.MaxFee()
		p.spendable -= step.MaxFee()
	}
	p.Steps = append(p.Steps, step)
}

// passOverUnlisted leaves the assets that were not asked for. An empty trustline of one is dropped, so that the account can be merged.
func (p *planner) passOverUnlisted(h *Holdings) {
	isListed := func(asset xdr.Asset) bool {
		return slices.ContainsFunc(p.terms.Assets, func(listed Asset) bool { return listed.Equals(asset) })
	}
	for _, line := range h.Trustlines {
		switch asset := line.Asset.ToAsset(); {
		case isListed(asset):
		case line.Balance == 0:
			p.move(Asset{Asset: asset}, line, nil)
		default:
			p.Notes = append(p.Notes, Describe(asset, int64(line.Balance))+" is not listed with --asset")
		}
	}
	for _, balance := range h.Claimable {
		if !isListed(balance.Asset) {
			p.Notes = append(p.Notes, Describe(balance.Asset, int64(balance.Amount))+" is not listed with --asset")
		}
	}
}

// close plans the last step, which takes the account's XLM. It is never part of another, since no account can be merged in the ledger that made it.
func (p *planner) close() {
	if !p.hasAccount {
		return
	}
	xlm := xdr.MustNewNativeAsset()
	step := Step{Asset: xlm, Merges: p.blockers == 0}
	needsPayment := p.terms.HasMemo || !step.Merges
	maxFee := p.terms.MaxFee
	if needsPayment {
		// A payment must leave the offered fee behind, so the offer is kept small.
		maxFee = min(maxFee, amount.One/100)
	}
	// It is not worth making for less than its fee.
	if payable := p.spendable - 2*maxFee; needsPayment && payable > maxFee {
		step.add("send "+Describe(xlm, payable), p.payment(xlm, payable))
		step.Stroops = payable
	}
	if step.Merges {
		action := "merge the account"
		if rest := p.balance - step.Stroops; rest > 0 {
			action += ", with " + Describe(xlm, rest)
		}
		step.add(action, &txnbuild.AccountMerge{SourceAccount: p.address, Destination: p.terms.To})
		step.Stroops = p.balance
	} else if p.balance > step.Stroops {
		p.Notes = append(p.Notes, fmt.Sprintf("the account has entries that must stay, so it keeps about %s", Describe(xlm, p.balance-step.Stroops)))
	}
	switch {
	case len(step.Operations) == 0:
	case p.choosePayer(&step, 0, maxFee):
		p.commit(step)
	case step.Stroops > 0:
		p.Stuck = append(p.Stuck, Describe(xlm, step.Stroops)+" "+needsSponsor)
	}
}
