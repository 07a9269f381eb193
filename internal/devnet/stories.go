package devnet

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/txnbuild"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

// Story is what happens to the money of a planted payment. They take turns, in this order.
type Story int

const (
	// Paid opens the account with some XLM, and has a memo.
	Paid Story = iota
	// PaidWithTrustline also gives it a sponsored trustline, and pays Asset to that.
	PaidWithTrustline
	// ToppedUp opens the account before the announcement, and pays it again after that.
	ToppedUp
	// Withdrawn opens the account, and merges it into another after the announcement, with a fee bump.
	Withdrawn
	// PaidByClaimableBalance is Asset as the Wraith SDK sends it: in a balance that only the address can claim, with no account.
	PaidByClaimableBalance
	// NeverPaid is an announcement alone.
	NeverPaid
	stories
)

// StoryOf returns the story of a chain's nth planted payment.
func StoryOf(n int) Story { return Story(n) % stories }

// payer makes every planted payment, and treasury gets what is withdrawn. Both are older than any ledger.
var (
	payer    = namedAccount("payer").Address()
	treasury = namedAccount("treasury").Address()
)

// plot is the planted payments of some ledgers. Their transactions lie in those ledgers too.
type plot struct {
	first, last uint32
	passphrase  string
	closeTime   func(uint32) time.Time
	payments    []Payment
	// firstNumber counts the payments before these.
	firstNumber int
}

// scene is one transaction of a story.
type scene struct {
	ledger uint32
	source string
	memo   xdr.Memo
	ops    []xdr.Operation
	// isBumped has the payer pay its fee.
	isBumped bool
}

// openCast makes the accounts that the stories need.
func openCast(books *accounts.Ledger) {
	const plenty = 100_000_000_000 * amount.One
	books.Set(accounts.Key{Address: issuer.Address(), Asset: Native}, must(amount.ParseInt64(friendbotGift)), 0)
	books.Set(accounts.Key{Address: treasury, Asset: Native}, amount.One, 0)
	books.Set(accounts.Key{Address: payer, Asset: Native}, plenty, 0)
	books.Set(accounts.Key{Address: payer, Asset: Asset}, plenty, 0)
}

// book applies the plot's transactions. They have no signatures, since the devnet makes no stealth account's secret key.
func (p *plot) book(books *accounts.Ledger) {
	byLedger := map[uint32][]scene{}
	for i := range p.payments {
		for _, s := range p.scenesOf(&p.payments[i], p.firstNumber+i) {
			byLedger[s.ledger] = append(byLedger[s.ledger], s)
		}
	}
	for _, ledger := range slices.Sorted(maps.Keys(byLedger)) {
		used := map[string]int64{}
		var submissions []accounts.Submission
		for _, s := range byLedger[ledger] {
			account, exists := books.Get(accounts.Key{Address: s.source, Asset: Native}, ledger)
			if !exists {
				account.Sequence = int64(ledger) << 32
			}
			used[s.source]++
			envelope := s.envelope(account.Sequence + used[s.source])
			hash := must(network.HashTransactionInEnvelope(envelope, p.passphrase))
			submissions = append(submissions, accounts.Submission{Envelope: envelope, Hash: hash, Ledger: ledger, Time: p.closeTime(ledger)})
		}
		books.Close(submissions, nil)
	}
}

// scenesOf gives the nth payment from 2 to 500 of each of its assets.
// The amounts come from the address, so that they draw nothing from the series that makes the events.
func (p *plot) scenesOf(payment *Payment, n int) []scene {
	to := payment.StealthAddress
	amountOf := func(asset string) string {
		cents := 200 + binary.BigEndian.Uint32(hash(asset, []byte(to)))%49_801
		return amount.StringFromInt64(int64(cents) * amount.One / 100)
	}
	at, before, after := payment.Ledger, max(payment.Ledger-1, p.first), min(payment.Ledger+1, p.last)
	token := txnbuild.CreditAsset{Code: "USDC", Issuer: issuer.Address()}
	open := &txnbuild.CreateAccount{Destination: to, Amount: amountOf(Native)}
	memo := xdr.MemoText(fmt.Sprint("order ", n+1))

	switch StoryOf(n) {
	case Paid:
		return []scene{{ledger: at, source: payer, memo: memo, ops: built(open)}}
	case PaidWithTrustline:
		return []scene{{ledger: at, source: payer, ops: built(
			open,
			&txnbuild.BeginSponsoringFutureReserves{SponsoredID: to},
			&txnbuild.ChangeTrust{SourceAccount: to, Line: token.MustToChangeTrustAsset()},
			&txnbuild.EndSponsoringFutureReserves{SourceAccount: to},
			&txnbuild.Payment{Destination: to, Asset: token, Amount: amountOf(Asset)},
		)}}
	case ToppedUp:
		topUp := &txnbuild.Payment{Destination: to, Asset: txnbuild.NativeAsset{}, Amount: amountOf("top-up")}
		return []scene{{ledger: before, source: payer, memo: memo, ops: built(open)}, {ledger: after, source: payer, memo: memo, ops: built(topUp)}}
	case Withdrawn:
		merge := &txnbuild.AccountMerge{Destination: treasury}
		return []scene{{ledger: at, source: payer, ops: built(open)}, {ledger: after, source: to, ops: built(merge), isBumped: true}}
	case PaidByClaimableBalance:
		claimants := []txnbuild.Claimant{txnbuild.NewClaimant(to, nil)}
		return []scene{{ledger: before, source: payer, ops: built(&txnbuild.CreateClaimableBalance{Destinations: claimants, Asset: token, Amount: amountOf(Asset)})}}
	}
	return nil
}

func built(ops ...txnbuild.Operation) (all []xdr.Operation) {
	for _, op := range ops {
		all = append(all, must(op.BuildXDR()))
	}
	return all
}

func (s *scene) envelope(sequence int64) xdr.TransactionEnvelope {
	fee := accounts.BaseFee * len(s.ops)
	inner := &xdr.TransactionV1Envelope{Tx: xdr.Transaction{
		SourceAccount: xdr.MustMuxedAddress(s.source), Fee: xdr.Uint32(fee), SeqNum: xdr.SequenceNumber(sequence), Memo: s.memo, Operations: s.ops,
	}}
	if !s.isBumped {
		return xdr.TransactionEnvelope{Type: xdr.EnvelopeTypeEnvelopeTypeTx, V1: inner}
	}
	return xdr.TransactionEnvelope{Type: xdr.EnvelopeTypeEnvelopeTypeTxFeeBump, FeeBump: &xdr.FeeBumpTransactionEnvelope{Tx: xdr.FeeBumpTransaction{
		FeeSource: xdr.MustMuxedAddress(payer), Fee: xdr.Int64(fee + accounts.BaseFee),
		InnerTx: xdr.FeeBumpTransactionInnerTx{Type: xdr.EnvelopeTypeEnvelopeTypeTx, V1: inner},
	}}}
}
