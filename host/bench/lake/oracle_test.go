//go:build unix

package main

import (
	"maps"
	"os"
	"strconv"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/processors/token_transfer"
	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/transfers"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/shareddata"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func realLedgers(t testing.TB) (ledgers [][]byte) {
	var expected struct{ Ledgers []struct{ Key string } }
	shareddata.JSON(t, "lake/expected.json", &expected)
	for _, l := range expected.Ledgers {
		const batchHeader = 12
		batch := must(must(zstd.NewReader(nil)).DecodeAll(must(os.ReadFile(shareddata.Path(t, "lake/"+l.Key))), nil))
		ledgers = append(ledgers, batch[batchHeader:])
	}
	return ledgers
}

func theirEvents(raw []byte) []*token_transfer.TokenTransferEvent {
	var ledger xdr.LedgerCloseMeta
	must(0, ledger.UnmarshalBinary(raw))
	return must(token_transfer.NewEventsProcessor(network.PublicNetworkPassphrase).EventsFromLedger(ledger))
}

func newWriter(t testing.TB) (*transfers.Writer, *packdir.TransferFolder) {
	packs := must(packdir.Open(t.TempDir()))
	t.Cleanup(packs.Close)
	packs.Contracts = []string{devnet.Contract}
	folder := must(packdir.OpenTransfers(packs))
	t.Cleanup(folder.Close)
	writer := must(transfers.NewWriter(packs, index.NewSink(packs, packs.Contracts), folder, 0))
	t.Cleanup(writer.Close)
	return writer, folder
}

// ourPart digests a ledger under any number.
func ourPart(raw []byte, sequence uint32) (index.Part, digest.Digest) {
	maker := digest.Borrow(network.PublicNetworkPassphrase)
	defer maker.Return()
	made := must(maker.Make(sequence, raw))
	part := index.Part{Ledgers: span.Of(sequence), Network: network.PublicNetworkPassphrase, Digests: made.Append(nil)}
	return part, must(digest.Split(part.Digests))[0]
}

type holding struct{ address, asset string }

func holdingOf(row *transferformat.Row) holding {
	h := holding{strkey.MustEncode(strkey.VersionByteAccountID, row.Address[:]), "native"}
	if !row.Asset.IsNative() {
		h.asset = string(row.Asset.Code[:row.Asset.CodeLength()]) + ":" + strkey.MustEncode(strkey.VersionByteAccountID, row.Asset.Issuer[:])
	}
	return h
}

// theirChanges returns the net change of each account's holdings, apart from fees, and then with them.
func theirChanges(raw []byte) (moved, all map[holding]int64) {
	moved, all = map[holding]int64{}, map[holding]int64{}
	for _, event := range theirEvents(raw) {
		if event.GetAsset() == nil {
			continue // a token that is not a Stellar asset
		}
		asset := event.GetAsset().ToXdrAsset().StringCanonical()
		stroops := must(strconv.ParseInt(event.GetAmount(), 10, 64))
		from := event.GetTransfer().GetFrom() + event.GetBurn().GetFrom() + event.GetClawback().GetFrom()
		to := event.GetTransfer().GetTo() + event.GetMint().GetTo()
		moved[holding{from, asset}] -= stroops
		moved[holding{to, asset}] += stroops
		all[holding{from + event.GetFee().GetFrom(), asset}] -= stroops
		all[holding{to, asset}] += stroops
	}
	return ofAccounts(moved), ofAccounts(all)
}

func ofAccounts(changes map[holding]int64) map[holding]int64 {
	maps.DeleteFunc(changes, func(h holding, change int64) bool { return change == 0 || !strkey.IsValidEd25519PublicKey(h.address) })
	return changes
}

// statesBefore returns each holding's balance as the ledger first states it, and the claimable balances that one account owned.
func statesBefore(raw []byte) (before map[holding]int64, owned map[[32]byte]transferformat.Row) {
	var ledger xdr.LedgerCloseMeta
	must(0, ledger.UnmarshalBinary(raw))
	var changes xdr.LedgerEntryChanges
	for i := range ledger.CountTransactions() {
		changes = append(changes, ledger.FeeProcessing(i)...)
	}
	for i := range ledger.CountTransactions() {
		switch meta := ledger.TxApplyProcessing(i); meta.V {
		case 2:
			changes = append(changes, meta.V2.TxChangesBefore...)
			for _, op := range meta.V2.Operations {
				changes = append(changes, op.Changes...)
			}
		case 3:
			changes = append(changes, meta.V3.TxChangesBefore...)
			for _, op := range meta.V3.Operations {
				changes = append(changes, op.Changes...)
			}
		default:
			changes = append(changes, meta.V4.TxChangesBefore...)
			for _, op := range meta.V4.Operations {
				changes = append(changes, op.Changes...)
			}
		}
	}
	before, owned = map[holding]int64{}, map[[32]byte]transferformat.Row{}
	for _, change := range changes {
		entry, hasEntry := change.GetLedgerEntry()
		var h holding
		var balance xdr.Int64
		switch data := entry.Data; {
		case !hasEntry:
		case data.Account != nil:
			h, balance = holding{data.Account.AccountId.Address(), "native"}, data.Account.Balance
		case data.TrustLine != nil && data.TrustLine.Asset.LiquidityPoolId == nil:
			h, balance = holding{data.TrustLine.AccountId.Address(), data.TrustLine.Asset.ToAsset().StringCanonical()}, data.TrustLine.Balance
		case data.ClaimableBalance != nil:
			if b := data.ClaimableBalance; len(b.Claimants) == 1 && b.Claimants[0].V0.Predicate.Type == xdr.ClaimPredicateTypeClaimPredicateUnconditional {
				row := transferformat.Row{Address: *b.Claimants[0].V0.Destination.Ed25519, Amount: int64(b.Amount)}
				if !b.Asset.IsNative() {
					copy(row.Asset.Code[:], b.Asset.GetCode())
					row.Asset.Issuer = *xdr.MustAddress(b.Asset.GetIssuer()).Ed25519
				}
				owned[*b.BalanceId.V0] = row
			}
		}
		if _, isKnown := before[h]; !isKnown && change.Created != nil {
			before[h] = 0
		} else if !isKnown {
			before[h] = int64(balance)
		}
	}
	return before, owned
}

func TestRealLedgersAgreeWithStellarsProcessor(t *testing.T) {
	var compared, published int
	for _, raw := range realLedgers(t) {
		sequence := must(xdr.LedgerCloseMetaView(raw).LedgerSequence())
		part, digested := ourPart(raw, sequence)
		before, owned := statesBefore(raw)
		wantMoved, wantAll := theirChanges(raw)

		// Stellar's processor counts an owned balance when it is claimed, and we count it when it is made.
		moved := map[holding]int64{}
		for rows := digested.Rows(); rows.Next(); {
			row := &rows.Row
			part.Rows = append(part.Rows, wire.Row{ID: eventid.New(sequence, uint32(len(part.Rows)+1), 0, 0), Address: [8]byte(row.Address[:]), Scheme: 1})
			switch balance, isOwned := owned[row.Balance]; {
			case isOwned && row.Kind == transferformat.Claimable:
				moved[holdingOf(row)] -= row.Amount
			case isOwned && row.Kind == transferformat.Unclaimable && holdingOf(&balance).address != addressOfIssuer(&balance):
				moved[holdingOf(&balance)] += balance.Amount
			}
		}

		// Every account is announced, and the rows are read back from the folder.
		writer, folder := newWriter(t)
		must(0, writer.Take(part))
		must(0, writer.Save())
		all, capped := map[holding]int64{}, map[string]bool{}
		for _, row := range must(folder.Reader().Rows(span.Of(sequence))) {
			switch h := holdingOf(&row); {
			case row.Kind.IsHolding():
				all[h] = row.Amount - before[h]
			case row.Kind == transferformat.Received:
				moved[h] += row.Amount
			case row.Kind == transferformat.Sent:
				moved[h] -= row.Amount
			case row.Kind == transferformat.Partial && row.Reason == transferformat.Capped:
				capped[h.address] = true
			}
			published++
		}
		for _, changes := range []map[holding]int64{moved, wantMoved} {
			maps.DeleteFunc(changes, func(h holding, _ int64) bool { return capped[h.address] })
		}
		wantEqual(t, sequence, "holdings", ofAccounts(all), wantAll)
		wantEqual(t, sequence, "transfers", ofAccounts(moved), wantMoved)
		compared += len(wantAll)
	}
	if t.Logf("%d holdings changed, in %d rows", compared, published); compared < 1000 {
		t.Error("too few were compared")
	}
}

func addressOfIssuer(row *transferformat.Row) string {
	return strkey.MustEncode(strkey.VersionByteAccountID, row.Asset.Issuer[:])
}

func wantEqual(t *testing.T, ledger uint32, what string, got, want map[holding]int64) {
	t.Helper()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for h := range both {
		if got[h] != want[h] {
			t.Errorf("ledger %d: the %s of %v come to %d, and Stellar's to %d", ledger, what, h, got[h], want[h])
		}
	}
}

// BenchmarkRealLedgers goes from an unpacked ledger to its transfers. Run it with -cpu 1.
func BenchmarkRealLedgers(b *testing.B) {
	ledgers := realLedgers(b)
	b.Run("token_transfer", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			theirEvents(ledgers[i%len(ledgers)])
		}
	})
	b.Run("stealthscan", func(b *testing.B) {
		writer, _ := newWriter(b)
		for i := 0; b.Loop(); i++ {
			part, _ := ourPart(ledgers[i%len(ledgers)], uint32(firstLedger+i))
			must(0, writer.Take(part))
			must(0, writer.SaveIfDue(false))
		}
	})
}
