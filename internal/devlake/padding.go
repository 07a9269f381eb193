package devlake

import (
	"bytes"
	"math/rand/v2"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// paddingTransactions is about what a pubnet ledger has.
const paddingTransactions = 250

var (
	paddingV3 = sync.OnceValue(func() []byte { return makePadding(&Lake{MetaV3: true}) })
	paddingV4 = sync.OnceValue(func() []byte { return makePadding(&Lake{}) })
)

func (l *Lake) padding() []byte {
	if l.MetaV3 {
		return paddingV3()
	}
	return paddingV4()
}

// makePadding returns a zstd frame of transactions that change accounts and emit
// transfers. Like Stellar's exporter, it leaves out the content size and asks for an 8 MiB window.
func makePadding(format *Lake) []byte {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	key := func() (key [32]byte) {
		_, _ = source.Read(key[:])
		return key
	}
	token := devnet.ContractID("token")
	var w wire
	for range paddingTransactions {
		var changes xdr.LedgerEntryChanges
		var transfers []devnet.Event
		from := key()
		for range 6 {
			to := xdr.Uint256(key())
			account := xdr.AccountEntry{
				AccountId: xdr.AccountId{Ed25519: &to},
				Balance:   xdr.Int64(random.Int64N(1 << 40)),
				SeqNum:    xdr.SequenceNumber(random.Int64N(1 << 58)),
				Signers:   []xdr.Signer{{Key: xdr.SignerKey{Ed25519: (*xdr.Uint256)(&from)}, Weight: 1}},
			}
			paid := account
			amount := random.Uint32()
			paid.Balance += xdr.Int64(amount)
			changes = append(changes,
				xdr.LedgerEntryChange{Type: xdr.LedgerEntryChangeTypeLedgerEntryState, State: entry(account, random)},
				xdr.LedgerEntryChange{Type: xdr.LedgerEntryChangeTypeLedgerEntryUpdated, Updated: entry(paid, random)})
			transfers = append(transfers, devnet.Event{
				Contract: token,
				Topics:   [][]byte{devnet.Symbol("transfer"), devnet.Account(from), devnet.Account(to), devnet.Symbol("native")},
				Value:    devnet.U32(amount),
			})
		}
		encoded, err := changes.MarshalBinary()
		if err != nil {
			panic(err)
		}
		format.transaction(&w, transaction{hash: key(), operations: [][]devnet.Event{transfers}, changes: encoded, diagnostics: transfers})
	}
	var packed bytes.Buffer
	// With these options, and a buffer to write to, nothing can fail.
	encoder, _ := zstd.NewWriter(&packed, zstd.WithWindowSize(8<<20))
	_, _ = encoder.Write(w)
	_ = encoder.Close()
	return packed.Bytes()
}

func entry(account xdr.AccountEntry, random *rand.Rand) *xdr.LedgerEntry {
	return &xdr.LedgerEntry{
		LastModifiedLedgerSeq: xdr.Uint32(random.Uint32N(1 << 26)),
		Data:                  xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeAccount, Account: &account},
	}
}
