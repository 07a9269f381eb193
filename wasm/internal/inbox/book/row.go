package book

import (
	"slices"
	"sort"
	"strings"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/wasm/internal/format/asset"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/list"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// Row is the latest that an index has said of one subject of a payment: a transfer, a holding, a claimable balance, or a mark that some are missing.
type Row struct {
	Payment *Payment
	// Index is its place among its payment's rows, in the order that they came.
	Index int
	// Handed is set once the caller has acknowledged it. Only money that was received is ever handed over.
	Handed bool
	// ReceivedAsset is empty unless it is such money.
	ReceivedAsset string

	// subject is a transfer's id, or begins with one of the letters below.
	subject string
	// encoded is the row as an index writes it, with no address. See isKnown.
	encoded string
	// isUnsaved means that no write has that yet.
	isUnsaved bool
	// rank orders the rows of one subject, and storedRank is that of the stored record, or zero.
	rank, storedRank int64
}

// These begin the subjects that are not transfers.
const (
	claimableSubject = "c"
	holdingSubject   = "h"
	markSubject      = "m"
)

// transferID is made of the movement alone, so that every index gives the same. Ids sort in the order of their operations.
func transferID(row *transferformat.Row) string {
	const operationDigits, digestSize = 19, 16
	digest := kernel.Sum256(slices.Concat([]byte{byte(row.Kind)}, row.Address[:], row.Asset.Code[:], row.Asset.Issuer[:]))
	id := text.AppendPadded(nil, eventid.New(row.Ledger, row.Transaction, row.Operation, 0).Operation, operationDigits)
	return string(text.AppendHex(append(id, '-'), digest[:digestSize]))
}

func subjectOf(row *transferformat.Row) string {
	switch {
	case row.Kind.IsTransfer():
		return transferID(row)
	case row.Kind == transferformat.Partial:
		return markSubject + text.Int(int(row.Reason))
	case !row.Kind.IsHolding():
		return claimableSubject + string(text.AppendHex(nil, row.Balance[:]))
	case row.Asset.IsNative(): // it sorts first
		return holdingSubject
	}
	return holdingSubject + asset.NameOf(&row.Asset)
}

// rankOf puts a later ledger higher, and the end of a balance above its creation in the same ledger. An earlier mark says more than a later one.
func rankOf(row *transferformat.Row) int64 {
	switch row.Kind {
	case transferformat.Partial:
		return eventid.MaxLedger + 1 - int64(row.Ledger)
	case transferformat.Unclaimable:
		return 2*int64(row.Ledger) + 1
	}
	return 2 * int64(row.Ledger)
}

// Decode returns the row, less its address.
func (r *Row) Decode() *transferformat.Row {
	reader := transferformat.NewReader([]byte(r.encoded))
	reader.Next()
	return &reader.Row
}

// isKnown is false for a transfer of which only the acknowledgement has been read, and for a mark that has been dropped.
func (r *Row) isKnown() bool { return r.encoded != "" }

func (r *Row) isMark() bool { return strings.HasPrefix(r.subject, markSubject) }

func (r *Row) key(kind string) string { return r.Payment.key(kind) + "/" + r.subject }

// keyAt has the rank in it, so that a writer who is behind cannot replace a later row.
func (r *Row) keyAt(rank int64) string { return r.key(rowKey) + "/" + text.Int(rank) }

// Receipts is Payment.Receipts for a transfer.
func (r *Row) Receipts() string { return r.Payment.Account.receipts(r.key(handedKey)) }

// save adds the row to a write if it is not stored yet, in place of the one that is.
func (r *Row) save(to *Changes) {
	if !r.isUnsaved || !r.isKnown() {
		return
	}
	r.isUnsaved = false
	if r.storedRank != r.rank {
		r.unstore(to)
	}
	var out json.Object
	out.String("row", text.Base64(r.encoded))
	to.put(r.keyAt(r.rank), members(&out))
	r.setStoredRank(r.rank)
}

func (r *Row) unstore(to *Changes) {
	if r.storedRank != 0 {
		to.delete(r.keyAt(r.storedRank))
		r.setStoredRank(0)
	}
}

// setStoredRank keeps the account's count of stored rows. Marks do not count, since they are the only rows that can be dropped.
func (r *Row) setStoredRank(rank int64) {
	switch a := r.Payment.Account; {
	case r.isMark():
	case r.storedRank == 0 && rank != 0:
		a.storedRows++
	case r.storedRank != 0 && rank == 0:
		a.storedRows--
	}
	r.storedRank = rank
}

// row returns the payment's row for a subject, which it creates if there is none.
func (p *Payment) row(subject string) *Row {
	at := sort.Search(len(p.Rows), func(i int) bool { return p.Rows[i].subject >= subject })
	if at == len(p.Rows) || p.Rows[at].subject != subject {
		p.Rows = list.Insert(p.Rows, at, &Row{Payment: p, Index: len(p.Rows), subject: subject})
	}
	return p.Rows[at]
}

// Take takes in a row of an index. It reports whether that was news, so that the payment is to be saved.
func (p *Payment) Take(published *transferformat.Row) (isNews bool) {
	if !p.isConcernedBy(published) {
		return false
	}
	r := p.row(subjectOf(published))
	isNews = r.take(*published)
	r.isUnsaved = r.isUnsaved || isNews
	return isNews
}

// isConcernedBy is false for a mark of rows that were not repeated, unless the wallet first heard of the address from that very announcement.
func (p *Payment) isConcernedBy(row *transferformat.Row) bool {
	return row.Kind != transferformat.Partial || row.Reason != transferformat.NotRepeated || row.Ledger == p.FirstLedger()
}

// take keeps the later of two rows. Of two from one ledger it keeps the one that came last, so that a rescan mends what an index had wrong.
func (r *Row) take(row transferformat.Row) (isNews bool) {
	row.Address = [32]byte{}
	row.Filed = row.Ledger
	encoded := string(new(transferformat.Writer).Append(nil, &row))
	// An index that did not see an offer knows neither who made it nor its memo.
	knowsLess := rankOf(&row) == r.rank && !row.HasCounterparty && r.Decode().HasCounterparty
	if rankOf(&row) < r.rank || encoded == r.encoded || knowsLess {
		return false
	}
	r.rank = rankOf(&row)
	r.encoded = encoded
	if a := r.Payment.Account; row.Kind == transferformat.Received && r.ReceivedAsset == "" {
		r.ReceivedAsset = asset.NameOf(&row.Asset)
		a.received = append(a.received, r)
	}
	return true
}

// takeStored takes in a row's record, of which subject is the part of the key after the address.
func (p *Payment) takeStored(subject string, from *record) (isNews, ok bool) {
	subject, _, _ = strings.Cut(subject, "/")
	var encoded []byte
	j := &json.Reader{Data: from.value}
	for name := range j.Members() {
		if string(name) == "row" {
			encoded, _ = text.AppendBase64Decoded(nil, j.Bytes())
		} else {
			j.Skip()
		}
	}
	reader := transferformat.NewReader(encoded)
	if !j.Finish() || !reader.Next() {
		return false, false
	}
	r := p.row(subject)
	if isOutdated := r.isUnsaved && rankOf(&reader.Row) <= r.rank; !isOutdated {
		isNews = r.take(reader.Row)
	}
	r.setStoredRank(max(r.storedRank, rankOf(&reader.Row)))
	return isNews, true
}

// dropMarks forgets the marks from a ledger on, since an index that is read again may have no need of them.
// Their records stay until the account's coverage is saved. Were they to go first, a crash would leave a list looking whole.
func (a *Account) dropMarks(from uint32) {
	for _, p := range a.Payments {
		for _, r := range p.Rows {
			if r.isMark() && r.isKnown() && r.Decode().Ledger >= from {
				r.encoded = ""
				r.rank = 0
				a.droppedMarks = append(a.droppedMarks, r)
			}
		}
	}
}

// saveDropping deletes the record of a mark that was dropped, unless the index has given it again.
func (r *Row) saveDropping(to *Changes) {
	if !r.isKnown() {
		r.unstore(to)
	}
}
