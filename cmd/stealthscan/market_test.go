package main

import (
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/keypair"
	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/txnbuild"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func signerNamed(name string) *keypair.Full { return keypair.Root(name) }

var (
	customer, mint, treasury = signerNamed("customer").Address(), signerNamed("mint").Address(), signerNamed("treasury").Address()
	xlm                      = txnbuild.NativeAsset{}
	usd                      = txnbuild.CreditAsset{Code: "USD", Issuer: mint}
	usdName                  = "USD:" + mint
)

// market is a shop on a chain whose every transaction the test writes.
type market struct {
	*shop
	t      *testing.T
	server *devnet.Server
	// made counts transactions and addresses, to make each differ.
	made int
}

func newMarket(t *testing.T) *market {
	generator := devnet.NewGenerator(devnet.Spec{Ledgers: 1000})
	m := &market{t: t, server: &devnet.Server{Chain: generator.Chain, Validator: devnet.NewValidator(generator)}}
	m.shop = &shop{&world{Generator: generator, url: serve(t, m.server), keys: keyFileOf(t, demoKey)}, filepath.Join(t.TempDir(), "inbox.db")}
	for _, address := range []string{customer, mint, treasury} {
		m.Chain.SetBalance(address, devnet.Native, "100000")
	}
	return m
}

// do closes a ledger with one transaction, which must succeed. Nothing checks its signatures.
func (m *market) do(source, memo string, ops ...txnbuild.Operation) {
	m.t.Helper()
	m.made++
	tx := xdr.Transaction{SourceAccount: xdr.MustMuxedAddress(source), SeqNum: xdr.SequenceNumber(m.made)}
	if memo != "" {
		tx.Memo = xdr.MemoText(memo)
	}
	for _, op := range ops {
		tx.Operations = append(tx.Operations, must(op.BuildXDR()))
	}
	envelope := xdr.TransactionEnvelope{Type: xdr.EnvelopeTypeEnvelopeTypeTx, V1: &xdr.TransactionV1Envelope{Tx: tx}}
	ledger := m.Chain.Latest() + 1
	hash := must(network.HashTransactionInEnvelope(envelope, m.Chain.Passphrase()))
	m.Chain.Accounts().Close([]accounts.Submission{{Envelope: envelope, Hash: hash, Ledger: ledger, Time: m.Chain.CloseTime(ledger)}}, nil)
	if result := m.Chain.Accounts().Booked(m.Chain.Advance(1))[0].Result; !result.Successful() {
		m.t.Fatalf("the transaction failed: %#v", result)
	}
}

// announced closes a ledger that announces a new address of the shop's.
func (m *market) announced() string {
	m.made++
	announcement := devnet.Senders[0].Pay(demoKey, m.made)
	m.announce(announcement)
	return announcement.StealthAddress()
}

func (m *market) announce(a devnet.Announcement) {
	m.Chain.Add(a.At(devnet.Position{Ledger: m.Chain.Latest() + 1, Tx: 1}))
	m.Chain.Advance(1)
}

// paid returns a new address that the customer has opened.
func (m *market) paid(amount, memo string) string {
	address := m.announced()
	m.do(customer, memo, &txnbuild.CreateAccount{Destination: address, Amount: amount})
	return address
}

func payment(to string, asset txnbuild.Asset, amount string) txnbuild.Operation {
	return &txnbuild.Payment{Destination: to, Asset: asset, Amount: amount}
}

func claimable(to string, asset txnbuild.Asset, amount string, condition *xdr.ClaimPredicate) txnbuild.Operation {
	return &txnbuild.CreateClaimableBalance{Asset: asset, Amount: amount, Destinations: []txnbuild.Claimant{txnbuild.NewClaimant(to, condition)}}
}

func trustUSD(limit string) txnbuild.Operation {
	return &txnbuild.ChangeTrust{Line: usd.MustToChangeTrustAsset(), Limit: limit}
}

// holds lists an account's balances, XLM first.
func (m *market) holds(address string) string {
	var amounts []string
	for _, asset := range []string{devnet.Native, usdName} {
		if entry, exists := m.Chain.Accounts().Get(accounts.Key{Address: address, Asset: asset}, m.Chain.Latest()); exists {
			amounts = append(amounts, amount.StringFromInt64(entry.Balance))
		}
	}
	return strings.Join(amounts, " ")
}

func (m *market) syncAll(more ...string) outcome {
	m.t.Helper()
	return stealthscan(m.sync(append([]string{"--transfers", "--from", "1000000"}, more...)...)...).expect(m.t, exit.OK)
}

func (m *market) transfers(more ...string) outcome {
	return stealthscan(append([]string{"transfers", "--engine", "native", "--inbox", m.inbox}, more...)...)
}

func (m *market) sweep(more ...string) outcome {
	secret := hex.EncodeToString(devnet.DemoSignature(0))
	args := append([]string{"sweep", "--engine", "native", "--inbox", m.inbox}, more...)
	if !slices.Contains(more, "--to") {
		args = append(args, "--to", treasury)
	}
	if !strings.Contains(strings.Join(more, " "), "--rpc") {
		args = append(args, "--rpc", m.url)
	}
	return invocation{stdin: secret}.run(args...).without(m.t, secret[:32])
}

// amountsIn lists the amounts of some transfers, which are lines of JSON.
func amountsIn(t *testing.T, lines string) string {
	var amounts []string
	for line := range strings.Lines(lines) {
		var transfer host.Transfer
		check(t, json.Unmarshal([]byte(line), &transfer))
		amounts = append(amounts, strings.TrimSuffix(transfer.Amount, ".0000000"))
	}
	return strings.Join(amounts, " ")
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func (o outcome) prints(t *testing.T, phrases ...string) outcome {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.stdout, phrase) {
			t.Errorf("stdout lacks %q: %s", phrase, o.stdout)
		}
	}
	return o
}
