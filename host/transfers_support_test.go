package host_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/txnbuild"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

const economyStart = 10_000

func account(name string) string {
	return strkey.MustEncode(strkey.VersionByteAccountID, strkey.MustDecode(strkey.VersionByteContract, devnet.ContractID(name)))
}

func addressOf(key [32]byte) string { return strkey.MustEncode(strkey.VersionByteAccountID, key[:]) }

var (
	bank, mint = account("bank"), account("mint")
	xlm        = txnbuild.NativeAsset{}
	usd        = txnbuild.CreditAsset{Code: "USD", Issuer: mint}
)

// economy is a chain whose every transaction and announcement a test writes. Its bank and its mint are older than any ledger.
type economy struct {
	*devnet.Chain
	t             testing.TB
	pending       []accounts.Submission
	announcements uint32
	sequence      int64
	names         map[string]string
}

func newEconomy(t testing.TB) *economy {
	e := &economy{Chain: devnet.NewChain(devnet.Config{Oldest: economyStart, Latest: economyStart}), t: t}
	e.names = map[string]string{bank: "bank", mint: "mint"}
	e.SetBalance(bank, devnet.Native, "1000000000")
	e.SetBalance(mint, devnet.Native, "1000000")
	return e
}

func (e *economy) address(name string) string {
	e.names[account(name)] = name
	return account(name)
}

// submit adds a transaction to the next ledger. With a payer, it is a fee bump.
func (e *economy) submit(source, payer string, memo txnbuild.Memo, ops ...txnbuild.Operation) {
	e.sequence++
	tx := xdr.Transaction{SourceAccount: xdr.MustMuxedAddress(source), SeqNum: xdr.SequenceNumber(e.sequence)}
	if memo != nil {
		tx.Memo = must(memo.ToXDR())
	}
	for _, op := range ops {
		tx.Operations = append(tx.Operations, must(op.BuildXDR()))
	}
	envelope := xdr.TransactionEnvelope{Type: xdr.EnvelopeTypeEnvelopeTypeTx, V1: &xdr.TransactionV1Envelope{Tx: tx}}
	if payer != "" {
		bump := xdr.FeeBumpTransaction{FeeSource: xdr.MustMuxedAddress(payer), InnerTx: xdr.FeeBumpTransactionInnerTx{Type: envelope.Type, V1: envelope.V1}}
		envelope = xdr.TransactionEnvelope{Type: xdr.EnvelopeTypeEnvelopeTypeTxFeeBump, FeeBump: &xdr.FeeBumpTransactionEnvelope{Tx: bump}}
	}
	ledger := e.Latest() + 1
	hash := must(network.HashTransactionInEnvelope(envelope, e.Passphrase()))
	e.pending = append(e.pending, accounts.Submission{Envelope: envelope, Hash: hash, Ledger: ledger, Time: e.CloseTime(ledger)})
}

// do closes a ledger with one more transaction, which must succeed, and returns its result.
func (e *economy) do(source string, memo txnbuild.Memo, ops ...txnbuild.Operation) xdr.TransactionResult {
	e.t.Helper()
	e.submit(source, "", memo, ops...)
	booked := e.Accounts().Booked(e.close())
	result := booked[len(booked)-1].Result
	if !result.Successful() {
		e.t.Fatalf("the transaction failed: %#v", result)
	}
	return result
}

// offer makes a claimable balance, and returns its id.
func (e *economy) offer(source string, memo txnbuild.Memo, asset txnbuild.Asset, decimal string, to ...string) string {
	e.t.Helper()
	result := e.do(source, memo, balanceFor(asset, decimal, to...))
	return must(xdr.MarshalHex((*result.Result.Results)[0].Tr.CreateClaimableBalanceResult.BalanceId))
}

func balanceFor(asset txnbuild.Asset, decimal string, to ...string) txnbuild.Operation {
	op := &txnbuild.CreateClaimableBalance{Asset: asset, Amount: decimal}
	for _, claimant := range to {
		op.Destinations = append(op.Destinations, txnbuild.NewClaimant(claimant, nil))
	}
	return op
}

func open(to, decimal string) txnbuild.Operation {
	return &txnbuild.CreateAccount{Destination: to, Amount: decimal}
}

func pay(to string, asset txnbuild.Asset, decimal string) txnbuild.Operation {
	return &txnbuild.Payment{Destination: to, Asset: asset, Amount: decimal}
}

func trust(limit string) txnbuild.Operation {
	return &txnbuild.ChangeTrust{Line: usd.MustToChangeTrustAsset(), Limit: limit}
}

func claim(id string) txnbuild.Operation { return &txnbuild.ClaimClaimableBalance{BalanceID: id} }

var allowClawback = &txnbuild.SetOptions{SetFlags: []txnbuild.AccountFlag{txnbuild.AuthRevocable, txnbuild.AuthClawbackEnabled}}

// announce adds announcements to the next ledger.
func (e *economy) announce(addresses ...string) *economy {
	for _, address := range addresses {
		e.announcements++
		announcement := devnet.Senders[0].Pay(alice, 0)
		announcement.StealthKey = [32]byte(strkey.MustDecode(strkey.VersionByteAccountID, address))
		e.Add(announcement.At(devnet.Position{Ledger: e.Latest() + 1, Tx: e.announcements}))
	}
	return e
}

func (e *economy) close() uint32 {
	if len(e.pending) > 0 {
		e.Accounts().Close(e.pending, nil)
	}
	e.pending, e.announcements = nil, 0
	return e.Advance(1)
}

func (e *economy) overRPC(server *devnet.Server) host.Options {
	server.Chain = e.Chain
	return host.Options{Contracts: []string{devnet.Contract}, RPC: []string{serve(e.t, server)}, Transfers: true}
}

func (e *economy) fromLake(lake *devlake.Lake) host.Options {
	lake.Chain = e.Chain
	return host.Options{Contracts: []string{devnet.Contract}, LakeReader: lake, FromLedger: economyStart, ToLedger: e.Latest(), Transfers: true}
}

func (e *economy) index(dir string, o host.Options) outcome {
	e.t.Helper()
	out := runIndex(e.t, newScanner(e.t, host.EngineNative), dir, o)
	if out.err != nil {
		e.t.Fatal(out.err)
	}
	return out
}

// indexed returns a new folder with the whole chain.
func (e *economy) indexed() string {
	e.t.Helper()
	dir := e.t.TempDir()
	e.index(dir, e.overRPC(&devnet.Server{}))
	return dir
}

func transfersOf(t testing.TB, dir string) *packdir.TransferReader {
	t.Helper()
	reader, err := packdir.NewTransferReader(packdir.InFolder(dir))
	if err != nil || reader == nil {
		t.Fatalf("no transfers: %v", err)
	}
	return reader
}

// publishedRows returns a folder's rows as one file would hold them.
func publishedRows(t testing.TB, dir string) []transferformat.Row {
	t.Helper()
	reader := transfersOf(t, dir)
	return packdir.KeepLastHoldings(must(reader.Rows(reader.Covered().Extent())))
}

func wantSameRows(t testing.TB, dir, like string) {
	t.Helper()
	if got, want := publishedRows(t, dir), publishedRows(t, like); !slices.Equal(got, want) || len(want) == 0 {
		t.Errorf("got %d rows, which are not the %d wanted", len(got), len(want))
	}
}

func assetName(asset transferformat.Asset) string {
	if asset.IsNative() {
		return devnet.Native
	}
	return string(asset.Code[:asset.CodeLength()]) + ":" + addressOf(asset.Issuer)
}

// told returns an address's rows in words.
func (e *economy) told(dir, address string) (lines []string) {
	kinds := []string{"received", "offered", "sent", "claimable", "unclaimable", "holds", "removed", "partial"}
	for _, row := range publishedRows(e.t, dir) {
		if addressOf(row.Address) != address {
			continue
		}
		line := kinds[row.Kind]
		if row.Amount != 0 {
			line += fmt.Sprintf(" %g", float64(row.Amount)/amount.One)
		}
		for word, applies := range []bool{!row.Asset.IsNative(), row.Has(transferformat.Revocable), row.Has(transferformat.Frozen), row.Filed != row.Ledger} {
			if applies {
				line += []string{" USD", " revocable", " frozen", " earlier"}[word]
			}
		}
		if row.HasCounterparty {
			line += " with " + e.names[addressOf(row.Counterparty)]
		}
		if row.Memo.Type != transferformat.NoMemo {
			line += fmt.Sprintf(" %d:%s", row.Memo.Type, row.Memo.Value)
		}
		if row.Kind == transferformat.Partial {
			line += []string{" old", " unseen", " capped", " not repeated"}[row.Reason]
		} else if row.Time != e.CloseTime(row.Ledger).Unix() {
			line += " at the wrong time"
		}
		lines = append(lines, line)
	}
	return lines
}

func (e *economy) wantTold(dir, address string, want ...string) {
	e.t.Helper()
	if got := e.told(dir, address); !slices.Equal(got, want) {
		e.t.Errorf("%s:\n got %q\nwant %q", e.names[address], got, want)
	}
}

// live closes ledgers of random transactions among some addresses, many of which fail. It announces each address at least once.
func (e *economy) live(seed uint64, ledgers int) (addresses []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range 12 {
		addresses = append(addresses, e.address(fmt.Sprint("seed ", seed, " address ", i)))
	}
	anyone := func() string { return addresses[random.IntN(len(addresses))] }
	someAmount := func() string { return amount.StringFromInt64(1 + random.Int64N(20*amount.One)) }
	someAsset := func() txnbuild.Asset { return []txnbuild.Asset{xlm, usd}[random.IntN(2)] }
	someBalance := func() (id, claimant string) {
		all := e.Accounts().All(e.Latest())
		maps.DeleteFunc(all, func(key accounts.Key, _ accounts.Entry) bool { return key.Asset != accounts.Claimable })
		ids := []string{fmt.Sprintf("%064d", 1)}
		for key := range all {
			ids = append(ids, key.Address)
		}
		slices.Sort(ids)
		id, claimant = ids[random.IntN(len(ids))], bank
		if terms := all[accounts.Key{Address: id, Asset: accounts.Claimable}].Terms; terms != nil {
			claimant = terms.Claimants[random.IntN(len(terms.Claimants))].V0.Destination.Address()
		}
		return "00000000" + id, claimant
	}

	e.do(mint, nil, allowClawback)
	for range ledgers {
		// A node takes one transaction of an account in a ledger, and none of an account that does not exist.
		isBusy := map[string]bool{}
		for range random.IntN(6) {
			source, to := anyone(), anyone()
			var ops []txnbuild.Operation
			switch random.IntN(13) {
			case 0, 1:
				source, ops = bank, append(ops, open(to, "5"), pay(to, xlm, someAmount()))
			case 2:
				source, ops = bank, append(ops, &txnbuild.BeginSponsoringFutureReserves{SponsoredID: to}, open(to, "0"), &txnbuild.EndSponsoringFutureReserves{SourceAccount: to})
			case 3:
				ops = append(ops, trust([]string{"1000000", "1000000", "0"}[random.IntN(3)]))
			case 4:
				source, ops = mint, append(ops, pay(to, usd, someAmount()))
			case 5:
				ops = append(ops, pay(to, someAsset(), someAmount()))
			case 6:
				source, ops = mint, append(ops, balanceFor(someAsset(), someAmount(), slices.Compact([]string{to, []string{to, source, mint}[random.IntN(3)]})...))
			case 7:
				ops = append(ops, balanceFor(someAsset(), "0.5", to))
			case 8, 9:
				id, claimant := someBalance()
				source, ops = claimant, append(ops, claim(id))
			case 10:
				id, _ := someBalance()
				source, ops = mint, append(ops, []txnbuild.Operation{&txnbuild.ClawbackClaimableBalance{BalanceID: id}, &txnbuild.Clawback{From: to, Asset: usd, Amount: "0.25"}}[random.IntN(2)])
			case 11:
				flags := [][]txnbuild.TrustLineFlag{{txnbuild.TrustLineAuthorized}, nil, nil}
				frozen := random.IntN(3)
				source, ops = mint, append(ops, &txnbuild.SetTrustLineFlags{Trustor: to, Asset: usd, ClearFlags: flags[frozen], SetFlags: flags[min(frozen+1, 2)%2]})
			default:
				ops = append(ops, &txnbuild.AccountMerge{Destination: to})
			}
			held, exists := e.Accounts().Get(accounts.Key{Address: source, Asset: devnet.Native}, e.Latest())
			if !exists || isBusy[source] {
				continue
			}
			isBusy[source] = true
			payer := ""
			if held.Balance < 2*amount.One || random.IntN(4) == 0 {
				payer = bank
			}
			e.submit(source, payer, []txnbuild.Memo{nil, txnbuild.MemoID(random.Uint64())}[random.IntN(2)], ops...)
		}
		if random.IntN(ledgers/10) == 0 {
			e.announce(anyone())
		}
		e.close()
	}
	e.announce(addresses...).close()
	return addresses
}

// wantBooks checks a folder's rows against the chain's own accounts, as a wallet would read them.
func (e *economy) wantBooks(dir string, addresses []string) {
	e.t.Helper()
	type state struct {
		balance int64
		flags   transferformat.Flags
	}
	// held has accounts and trustlines, and claimable balances by address and id. net has what was received less what was sent.
	held, net, seen := map[accounts.Key]state{}, map[accounts.Key]int64{}, map[transferformat.Row]bool{}
	for _, row := range publishedRows(e.t, dir) {
		if row.Filed = 0; seen[row] {
			continue
		}
		seen[row] = true
		key := accounts.Key{Address: addressOf(row.Address), Asset: assetName(row.Asset)}
		balance := accounts.Key{Address: key.Address, Asset: fmt.Sprintf("%x", row.Balance)}
		switch row.Kind {
		case transferformat.Received:
			net[key] += row.Amount
		case transferformat.Sent:
			net[key] -= row.Amount
		case transferformat.Holding:
			held[key] = state{row.Amount, row.Flags &^ transferformat.Opened}
		case transferformat.Claimable:
			held[balance] = state{row.Amount, row.Flags & transferformat.Revocable}
		case transferformat.Unclaimable:
			delete(held, balance)
		case transferformat.Partial:
			if row.Reason != transferformat.NotRepeated {
				e.t.Errorf("%s is partial, for reason %d", e.names[key.Address], row.Reason)
			}
		}
	}

	wantHeld, wantNet := map[accounts.Key]state{}, map[accounts.Key]int64{}
	for key, entry := range e.Accounts().All(e.Latest()) {
		if entry.Terms == nil {
			flags := map[uint32]transferformat.Flags{4: transferformat.Revocable | transferformat.Frozen, 5: transferformat.Revocable}[entry.Flags]
			wantHeld[key], wantNet[key] = state{entry.Balance, flags}, wantNet[key]+entry.Balance
			continue
		}
		for _, claimant := range entry.Terms.Claimants {
			address := claimant.V0.Destination.Address()
			wantHeld[accounts.Key{Address: address, Asset: key.Address}] = state{entry.Balance, transferformat.Flags(entry.Flags) * transferformat.Revocable}
			if len(entry.Terms.Claimants) == 1 {
				wantNet[accounts.Key{Address: address, Asset: entry.Terms.Asset.StringCanonical()}] += entry.Balance
			}
		}
	}
	for ledger := uint32(economyStart); ledger <= e.Latest(); ledger++ {
		for _, booked := range e.Accounts().Booked(ledger) {
			if !booked.Envelope.IsFeeBump() {
				wantNet[accounts.Key{Address: booked.Envelope.SourceAccount().ToAccountId().Address(), Asset: devnet.Native}] += int64(booked.Result.FeeCharged)
			}
		}
	}
	maps.DeleteFunc(wantHeld, func(key accounts.Key, _ state) bool { return !slices.Contains(addresses, key.Address) })
	for _, sums := range []map[accounts.Key]int64{net, wantNet} {
		maps.DeleteFunc(sums, func(key accounts.Key, sum int64) bool { return sum == 0 || !slices.Contains(addresses, key.Address) })
	}
	if !maps.Equal(held, wantHeld) || !maps.Equal(net, wantNet) || len(held) == 0 {
		e.t.Errorf("the rows say that they hold\n%v\nand have gained\n%v\nbut the chain says\n%v\n%v", held, net, wantHeld, wantNet)
	}
}
