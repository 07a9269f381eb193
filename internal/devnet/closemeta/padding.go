package closemeta

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"
)

// These are about what a pubnet ledger has.
const (
	paddingTransactions = 250
	paddingBalances     = 40
)

// padding is the envelopes and the processing of some transactions, which are the same in every ledger. Its zero value is none.
type padding struct {
	transactions          int
	envelopes, processing Piece
	paid                  [][32]byte
}

// BusyAccounts returns the keys of the accounts that the padding pays, in every ledger.
func BusyAccounts(passphrase string) [][32]byte { return paddingFor(passphrase, false).paid }

type paddingKind struct {
	passphrase string
	metaV3     bool
}

var (
	paddingsMu sync.Mutex
	paddings   = map[paddingKind]padding{}
)

func paddingFor(passphrase string, metaV3 bool) padding {
	paddingsMu.Lock()
	defer paddingsMu.Unlock()
	kind := paddingKind{passphrase, metaV3}
	if _, isMade := paddings[kind]; !isMade {
		paddings[kind] = makePadding(kind)
	}
	return paddings[kind]
}

// makePadding returns transactions that change accounts, emit events, and make claimable balances.
func makePadding(kind paddingKind) padding {
	source := rand.NewChaCha8([32]byte{})
	s := &strangers{source: source, random: rand.New(source)}
	var envelopes, processing wire
	for i := range paddingTransactions {
		tx := s.transaction(kind.passphrase, i < paddingBalances)
		envelopes.value(tx.Envelope)
		Format{MetaV3: kind.metaV3}.transaction(&processing, &tx)
	}
	return padding{transactions: paddingTransactions, envelopes: packed(envelopes), processing: packed(processing), paid: s.paid}
}

// packed leaves out the content size and asks for an 8 MiB window, as Stellar's exporter does.
func packed(data []byte) Piece {
	var frame bytes.Buffer
	// With these options, and a buffer to write to, nothing can fail.
	encoder, _ := zstd.NewWriter(&frame, zstd.WithWindowSize(8<<20))
	_, _ = encoder.Write(data)
	_ = encoder.Close()
	return Piece{Data: data, Packed: frame.Bytes()}
}

// strangers makes up other people's transactions.
type strangers struct {
	source *rand.ChaCha8
	random *rand.Rand
	paid   [][32]byte
}

func (s *strangers) key() (key xdr.Uint256) {
	_, _ = s.source.Read(key[:])
	return key
}

func (s *strangers) transaction(passphrase string, makesBalance bool) Transaction {
	const accountsPaid = 5
	from := s.key()
	token := strkey.MustEncode(strkey.VersionByteContract, make([]byte, 32))
	var op Operation
	var to xdr.Uint256
	for range accountsPaid {
		to = s.key()
		s.paid = append(s.paid, to)
		amount := s.random.Uint32()
		op.Changes = append(op.Changes, s.payment(from, to, amount)...)
		topics := [][]byte{symbol("transfer"), address(from), address(to), symbol("native")}
		op.Events = append(op.Events, Event{Contract: token, Topics: topics, Value: scVal(xdr.ScValTypeScvU32, xdr.Uint32(amount))})
	}
	if makesBalance {
		op.Changes = append(op.Changes, s.balance(to))
	}

	payment := xdr.OperationBody{Type: xdr.OperationTypePayment, PaymentOp: &xdr.PaymentOp{Destination: xdr.MuxedAccount{Ed25519: &to}, Amount: 1}}
	envelope := xdr.TransactionEnvelope{Type: xdr.EnvelopeTypeEnvelopeTypeTx, V1: &xdr.TransactionV1Envelope{
		Tx:         xdr.Transaction{SourceAccount: xdr.MuxedAccount{Ed25519: &from}, Operations: []xdr.Operation{{Body: payment}}},
		Signatures: []xdr.DecoratedSignature{{Signature: slices.Concat(to[:], from[:])}},
	}}
	hash := must(network.HashTransactionInEnvelope(envelope, passphrase))
	return Transaction{Hash: hash, Envelope: &envelope, Operations: []Operation{op}, Diagnostics: slices.Concat(op.Events, op.Events[:2])}
}

func (s *strangers) payment(from, to xdr.Uint256, amount uint32) xdr.LedgerEntryChanges {
	account := xdr.AccountEntry{
		AccountId: xdr.AccountId{Ed25519: &to},
		Balance:   xdr.Int64(s.random.Int64N(1 << 40)),
		SeqNum:    xdr.SequenceNumber(s.random.Int64N(1 << 58)),
		Signers:   []xdr.Signer{{Key: xdr.SignerKey{Ed25519: &from}, Weight: 1}},
	}
	paid := account
	paid.Balance += xdr.Int64(amount)
	return xdr.LedgerEntryChanges{
		{Type: xdr.LedgerEntryChangeTypeLedgerEntryState, State: s.entry(xdr.LedgerEntryData{Account: &account})},
		{Type: xdr.LedgerEntryChangeTypeLedgerEntryUpdated, Updated: s.entry(xdr.LedgerEntryData{Account: &paid})},
	}
}

func (s *strangers) balance(claimant xdr.Uint256) xdr.LedgerEntryChange {
	id := xdr.Hash(s.key())
	return xdr.LedgerEntryChange{Created: s.entry(xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeClaimableBalance, ClaimableBalance: &xdr.ClaimableBalanceEntry{
		BalanceId: xdr.ClaimableBalanceId{V0: &id},
		Claimants: []xdr.Claimant{{V0: &xdr.ClaimantV0{Destination: xdr.AccountId{Ed25519: &claimant}}}},
		Amount:    1,
	}})}
}

func (s *strangers) entry(data xdr.LedgerEntryData) *xdr.LedgerEntry {
	return &xdr.LedgerEntry{LastModifiedLedgerSeq: xdr.Uint32(s.random.Uint32N(1 << 26)), Data: data}
}

func scVal(kind xdr.ScValType, value any) []byte {
	return must(must(xdr.NewScVal(kind, value)).MarshalBinary())
}

func symbol(name string) []byte { return scVal(xdr.ScValTypeScvSymbol, xdr.ScSymbol(name)) }

func address(key xdr.Uint256) []byte {
	return scVal(xdr.ScValTypeScvAddress, xdr.ScAddress{AccountId: &xdr.AccountId{Ed25519: &key}})
}
