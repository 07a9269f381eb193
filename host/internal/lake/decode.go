package lake

import (
	"errors"

	"github.com/stellar/go-stellar-sdk/xdr"
)

var (
	errUnknownHeader = errors.New("unknown ledger header")
	errCutShort      = errors.New("the ledger is cut short")
)

// transaction is one entry of a ledger's txProcessing. Its number counts from 1.
type transaction struct {
	number uint32
	result xdr.TransactionResultPairView
	meta   xdr.TransactionMetaView
}

// walkLedger returns the size of the ledger that data starts with. It calls visit,
// unless that is nil, for each transaction in apply order.
//
// The SDK's views step over fields of a fixed size unread, extension points included,
// and would misread a ledger that uses one. Validating catches that, at twice the cost.
// So a caller that knows where the ledger must end may validate only the parts that
// matter to it. A nil matters validates them all.
func walkLedger(data []byte, h header, matters func(part []byte) bool, visit func(transaction)) (int, error) {
	if h.size == 0 {
		return 0, errUnknownHeader
	}
	w := &walker{cursor: cursor{data: data}, matters: matters}
	w.skip(h.size)
	if h.metaVersion == 0 {
		next[xdr.TransactionSetView](w)
	} else {
		next[xdr.GeneralizedTransactionSetView](w)
	}
	transactions := w.uint32()
	for i := range transactions {
		tx := w.nextTransaction(i+1, h.metaVersion)
		if w.failed {
			break
		}
		if visit != nil {
			w.check(xdr.TryVoid(func() { visit(tx) }))
		}
	}
	next[xdr.LedgerCloseMetaV1UpgradesProcessingView](w)
	next[xdr.LedgerCloseMetaV1ScpInfoView](w)
	if h.metaVersion >= 1 {
		w.skip(8) // totalByteSizeOfLiveSorobanState
		next[xdr.LedgerCloseMetaV1EvictedKeysView](w)
	}
	if h.metaVersion == 1 {
		next[xdr.LedgerCloseMetaV1UnusedView](w)
	}
	if w.failed && w.err == nil {
		return w.offset, errCutShort
	}
	return w.offset, w.err
}

// walker steps over the fields of a ledger. Once its cursor has failed, it stays where it is.
type walker struct {
	cursor
	// matters picks the fields to validate. If it is nil, all are.
	matters func(part []byte) bool
	// err is the SDK's error, if that is why the cursor failed.
	err error
}

// check fails the walker on an error, unless it has failed already.
func (w *walker) check(err error) {
	if err != nil && !w.failed {
		w.failed = true
		w.err = err
	}
}

// nextTransaction steps over one entry of txProcessing.
func (w *walker) nextTransaction(number, metaVersion uint32) transaction {
	if metaVersion == 2 {
		next[xdr.ExtensionPointView](w)
	}
	result := next[xdr.TransactionResultPairView](w)
	// The result says whether events count, so an unknown code must not pass for a failure.
	w.check(result.ValidateFull())
	next[xdr.LedgerEntryChangesView](w) // the fees
	meta := next[xdr.TransactionMetaView](w)
	if metaVersion == 2 {
		next[xdr.LedgerEntryChangesView](w) // the refund of fees
	}
	return transaction{number: number, result: result, meta: meta}
}

// view is one of the SDK's types that read XDR in place.
type view interface {
	~[]byte
	ValidateFull() error
	Raw() ([]byte, error)
}

// next steps over the next field and returns it.
func next[V view](w *walker) V {
	if w.failed {
		return nil
	}
	raw, err := V(w.data[w.offset:]).Raw()
	if err != nil {
		w.check(err)
		return nil
	}
	if w.matters == nil || w.matters(raw) {
		w.check(V(raw).ValidateFull())
	}
	return V(w.skip(len(raw)))
}

// events calls visit for each event that RPC files under one of the transaction's
// operations. Like the views' Must methods, it has to run under xdr.TryVoid.
func (tx transaction) events(visit func(op, index uint32, event xdr.ContractEventView)) {
	if !tx.succeeded() {
		return
	}
	switch tx.meta.MustV() {
	case 3:
		if soroban, ok := tx.meta.MustV3().MustSorobanMeta().MustUnwrap(); ok {
			for index, event := range soroban.MustEvents().MustAll() {
				visit(0, uint32(index), event)
			}
		}
	case 4:
		for op, operation := range tx.meta.MustV4().MustOperations().MustAll() {
			for index, event := range operation.MustEvents().MustAll() {
				visit(uint32(op), uint32(index), event)
			}
		}
	}
}

func (tx transaction) succeeded() bool {
	ok, err := tx.result.MustResult().Successful()
	return ok && err == nil
}

// diagnostics returns the bytes of the transaction's diagnostic events.
func (tx transaction) diagnostics() []byte {
	switch tx.meta.MustV() {
	case 3:
		if soroban, ok := tx.meta.MustV3().MustSorobanMeta().MustUnwrap(); ok {
			return soroban.MustDiagnosticEvents().MustRaw()
		}
	case 4:
		return tx.meta.MustV4().MustDiagnosticEvents().MustRaw()
	}
	return nil
}

// decoder collects the announcements of one ledger. Their bodies point into it.
type decoder struct {
	contracts map[[32]byte]int
	header    header
	sequence  uint32

	events []Event
	// understood has the parts of the ledger whose hits are either in events or known not to count.
	understood [][]byte
}

func (d *decoder) hasHit(part []byte) bool { return countHits(part, d.contracts) > 0 }

// transaction collects the announcements of one transaction. It has to run under xdr.TryVoid.
func (d *decoder) transaction(tx transaction) {
	if !d.hasHit(tx.meta) {
		return
	}
	if !tx.succeeded() {
		d.understood = append(d.understood, tx.meta)
		return
	}
	tx.events(func(op, index uint32, event xdr.ContractEventView) {
		d.understood = append(d.understood, event)
		found, ok := d.ownHit(event)
		if !ok {
			return
		}
		d.events = append(d.events, Event{
			Ledger: d.sequence,
			Tx:     tx.number,
			Op:     op,
			Index:  index,
			// A result pair starts with the transaction's hash.
			TxHash:   [32]byte(tx.result),
			ClosedAt: d.header.closedAt,
			Contract: found.contract,
			Body:     event[found.bodyAt:],
		})
	})
	d.understood = append(d.understood, tx.diagnostics())
}

// ownHit reports whether an event is itself an announcement. A hit elsewhere in it is only data that it carries.
func (d *decoder) ownHit(event xdr.ContractEventView) (hit, bool) {
	c := cursor{data: event}
	c.skip(4) // the extension point
	hasContract := c.uint32() == 1
	bodyAt := c.offset + hitPrefixSize
	if !hasContract || bodyAt > len(event) {
		return hit{}, false
	}
	return hitAt(event, bodyAt, d.contracts)
}

// explains reports whether the decoder accounted for all of a ledger's hits. A newer
// protocol could keep the encoding and yet put its events in a field that is not read.
func (d *decoder) explains(ledger []byte) bool {
	hits := countHits(ledger, d.contracts)
	for _, part := range d.understood {
		hits -= countHits(part, d.contracts)
	}
	return hits == 0
}
