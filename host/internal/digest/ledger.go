package digest

import (
	"cmp"
	"errors"
	"sync"

	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// NewestProtocol is the newest whose ledgers this build is known to read rightly.
const NewestProtocol = 30

var (
	errNoEnvelope = errors.New("a transaction that moves money has no envelope")
	errOutOfRange = errors.New("an amount, a time or a count is impossible")
)

// Maker digests ledgers of one network. It is for one goroutine, and reuses its memory.
type Maker struct {
	// unusable is why the passphrase cannot be used, or nil.
	unusable  error
	envelopes envelopes
	holdings  holdings
	operation operation
	closedAt  int64
	// moves are the ledger's rows other than holdings.
	moves   []transferformat.Row
	encoded []byte
}

var idleMakers = sync.Pool{New: func() any {
	return &Maker{envelopes: envelopes{byHash: map[xdr.Hash]xdr.TransactionEnvelopeView{}}, holdings: holdings{indexes: map[holdingKey]int{}}}
}}

// Borrow returns a maker for a network, whose passphrase pairs envelopes with their results.
func Borrow(passphrase string) *Maker {
	m := idleMakers.Get().(*Maker)
	m.envelopes.hasher, m.unusable = network.NewTransactionViewHasher(passphrase)
	return m
}

// Return gives a maker back.
func (m *Maker) Return() {
	clear(m.envelopes.byHash)
	idleMakers.Put(m)
}

// Make digests one whole LedgerCloseMeta. The result is valid until the next call. With an error, it is marked as undecodable.
func (m *Maker) Make(sequence uint32, ledger []byte) (Digest, error) {
	m.holdings.reset()
	m.moves = m.moves[:0]
	var readErr error
	viewErr := xdr.TryVoid(func() { readErr = m.read(xdr.LedgerCloseMetaView(ledger)) })
	if err := cmp.Or(viewErr, readErr); err != nil {
		return Digest{Ledger: sequence, IsUndecodable: true}, err
	}
	var writer transferformat.Writer
	m.encoded = m.encoded[:0]
	for _, rows := range [...][]transferformat.Row{m.holdings.rows, m.moves} {
		for i := range rows {
			row := &rows[i]
			row.Filed = sequence
			row.Ledger = sequence
			row.Time = m.closedAt
			if !row.IsInRange() {
				return Digest{Ledger: sequence, IsUndecodable: true}, errOutOfRange
			}
			m.encoded = writer.Append(m.encoded, row)
		}
	}
	return Digest{Ledger: sequence, rows: m.encoded}, nil
}

// read has to run under xdr.TryVoid, as has all that it calls.
func (m *Maker) read(ledger xdr.LedgerCloseMetaView) error {
	entry, err := ledger.LedgerHeader()
	if err = cmp.Or(m.unusable, err); err != nil {
		return err
	}
	header := entry.MustHeader()
	m.closedAt = int64(header.MustScpValue().MustCloseTime().MustValue())
	// A view steps over a field of fixed size unread, so it would misread an extension that a later protocol has put to use.
	if header.MustLedgerVersion().MustValue() > NewestProtocol {
		if err := xdr.ValidateExact(ledger); err != nil {
			return err
		}
	}
	transactions := m.listTransactions(ledger)
	// Every fee is taken before any transaction is applied, and the refunds come last.
	for _, tx := range transactions {
		m.holdings.apply(tx.fee)
	}
	for i, tx := range transactions {
		if err := m.applyTransaction(uint32(i+1), tx); err != nil {
			return err
		}
	}
	for _, tx := range transactions {
		m.holdings.apply(tx.refund)
	}
	return nil
}

// transaction is one entry of a ledger's txProcessing. refund is nil before Protocol 23.
type transaction struct {
	result      xdr.TransactionResultPairView
	meta        xdr.TransactionMetaView
	fee, refund xdr.LedgerEntryChangesView
}

// listTransactions returns them in the order of applying, and takes in their envelopes.
func (m *Maker) listTransactions(ledger xdr.LedgerCloseMetaView) []transaction {
	clear(m.envelopes.byHash)
	switch ledger.MustV() {
	case 0:
		m.envelopes.addAll(ledger.MustV0().MustTxSet().MustTxs().MustIter())
		return listEach(ledger.MustV0().MustTxProcessing(), withoutRefund)
	case 1:
		m.envelopes.addSet(ledger.MustV1().MustTxSet())
		return listEach(ledger.MustV1().MustTxProcessing(), withoutRefund)
	}
	m.envelopes.addSet(ledger.MustV2().MustTxSet())
	return listEach(ledger.MustV2().MustTxProcessing(), withRefund)
}

// listEach reads an array of transactions. first reads the one that some bytes start with, and returns its size.
// The array's own iterator would walk each transaction twice.
func listEach[V interface {
	~[]byte
	MustCount() int
}](array V, first func([]byte) (transaction, int)) []transaction {
	const countSize = 4
	transactions := make([]transaction, array.MustCount())
	rest := []byte(array[countSize:])
	for i := range transactions {
		var size int
		transactions[i], size = first(rest)
		rest = rest[size:]
	}
	return transactions
}

func withoutRefund(data []byte) (transaction, int) {
	f := must(xdr.TransactionResultMetaView(data).Fields())
	return transaction{result: f.Result, meta: f.TxApplyProcessing, fee: f.FeeProcessing}, len(f.View)
}

func withRefund(data []byte) (transaction, int) {
	f := must(xdr.TransactionResultMetaV1View(data).Fields())
	return transaction{result: f.Result, meta: f.TxApplyProcessing, fee: f.FeeProcessing, refund: f.PostTxApplyFeeProcessing}, len(f.View)
}

// must passes a view's error on to xdr.TryVoid, as the views' own Must methods do.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// metaChanges are a transaction's changes, whatever the version of its meta.
type metaChanges struct {
	before, after xdr.LedgerEntryChangesView
	operations    []xdr.LedgerEntryChangesView
}

func changesOf(meta xdr.TransactionMetaView) metaChanges {
	switch meta.MustV() {
	case 0:
		return metaChanges{operations: changesOfEach(meta.MustOperations().MustAll())}
	case 1:
		v := meta.MustV1()
		return metaChanges{before: v.MustTxChanges(), operations: changesOfEach(v.MustOperations().MustAll())}
	case 2:
		v := meta.MustV2()
		return metaChanges{v.MustTxChangesBefore(), v.MustTxChangesAfter(), changesOfEach(v.MustOperations().MustAll())}
	case 3:
		v := meta.MustV3()
		return metaChanges{v.MustTxChangesBefore(), v.MustTxChangesAfter(), changesOfEach(v.MustOperations().MustAll())}
	}
	v := meta.MustV4()
	return metaChanges{v.MustTxChangesBefore(), v.MustTxChangesAfter(), changesOfEach(v.MustOperations().MustAll())}
}

func changesOfEach[V interface {
	MustChanges() xdr.LedgerEntryChangesView
}](operations []V) []xdr.LedgerEntryChangesView {
	changes := make([]xdr.LedgerEntryChangesView, len(operations))
	for i, op := range operations {
		changes[i] = op.MustChanges()
	}
	return changes
}

// applyTransaction takes in a transaction's meta.
func (m *Maker) applyTransaction(number uint32, tx transaction) error {
	changes := changesOf(tx.meta)
	m.holdings.apply(changes.before)
	// Up to Protocol 12, an internal error could leave the changes of operations that never took effect.
	if !must(tx.result.MustResult().Successful()) {
		changes.operations = nil
	}
	var signed *envelope
	for index, each := range changes.operations {
		m.operation.read(each, &m.holdings)
		if m.operation.isEmpty() {
			continue
		}
		if signed == nil {
			signed = m.envelopes.open(tx.result.MustTransactionHash().MustValue())
		}
		if signed == nil || index >= len(signed.operations) {
			return errNoEnvelope
		}
		first := len(m.moves)
		m.moves = m.operation.appendRows(m.moves, signed.intent(index))
		for i := first; i < len(m.moves); i++ {
			if row := &m.moves[i]; row.Kind != transferformat.Unclaimable {
				row.Transaction = number
				row.Operation = uint32(index)
			}
		}
	}
	m.holdings.apply(changes.after)
	return nil
}
