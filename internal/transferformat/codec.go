package transferformat

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

// A row begins with a varint of these bits. Those that a plain payment needs fit in its first byte.
const (
	kindBits    = 1<<3 - 1
	sameAddress = 1 << 3
	// newPlace means that the row's two ledgers or its time differ from the previous row's.
	newPlace = 1 << 4
	// hasCounterparty is sameAmount in a Holding, which has no counterparty.
	hasCounterparty = 1 << 5
	sameAmount      = hasCounterparty
	// flagsAt is where the five bits of Flags are.
	flagsAt      = 6
	flagBits     = 1<<5 - 1
	hasAsset     = 1 << 11
	hasMemo      = 1 << 12
	hasOperation = 1 << 13
	hasBalance   = 1 << 14
	knownBits    = 1<<15 - 1
)

const (
	maxTransaction = 1<<20 - 1
	maxOperation   = 1<<12 - 1
	// maxTime is in the year 6325, so a date has four digits.
	maxTime = 1 << 37
)

// IsInRange reports whether a row's numbers are ones that a reader accepts.
func (r *Row) IsInRange() bool {
	return r.Amount >= 0 && 0 <= r.Time && r.Time < maxTime && r.Transaction <= maxTransaction && r.Operation <= maxOperation
}

// Writer encodes a run of rows, each as its difference from the one before. Its zero value begins a run.
type Writer struct {
	// These are the previous row's.
	address       [32]byte
	filed, ledger uint32
	time, amount  int64
}

// Append appends a row, which must not be filed before the previous one.
func (w *Writer) Append(out []byte, r *Row) []byte {
	head := w.headOf(r)
	out = binary.AppendUvarint(out, head)
	if head&sameAddress == 0 {
		out = append(out, r.Address[:]...)
	}
	if head&newPlace != 0 {
		out = binary.AppendUvarint(out, uint64(r.Filed-w.filed))
		out = binary.AppendUvarint(out, uint64(r.Filed-r.Ledger))
		out = binary.AppendVarint(out, r.Time-w.time)
	}
	if r.Kind.hasOperation() {
		out = binary.AppendUvarint(out, uint64(r.Transaction))
	}
	if head&hasOperation != 0 {
		out = binary.AppendUvarint(out, uint64(r.Operation))
	}
	if head&hasAsset != 0 {
		length := r.Asset.CodeLength()
		out = append(out, byte(length))
		out = append(out, r.Asset.Code[:length]...)
		out = append(out, r.Asset.Issuer[:]...)
	}
	if r.Kind.hasAmount() && !repeatsAmount(r.Kind, head) {
		out = binary.AppendUvarint(out, uint64(r.Amount))
	}
	if r.HasCounterparty {
		out = append(out, r.Counterparty[:]...)
	}
	if head&hasMemo != 0 {
		out = append(out, byte(r.Memo.Type), byte(len(r.Memo.Value)))
		out = append(out, r.Memo.Value...)
	}
	if head&hasBalance != 0 {
		out = append(out, r.Balance[:]...)
	}
	if r.Kind == Partial {
		out = append(out, byte(r.Reason))
	}
	*w = Writer{address: r.Address, filed: r.Filed, ledger: r.Ledger, time: r.Time, amount: r.Amount}
	return out
}

func (w *Writer) headOf(r *Row) uint64 {
	head := uint64(r.Kind) | uint64(r.Flags)<<flagsAt
	set := func(bit uint64, condition bool) {
		if condition {
			head |= bit
		}
	}
	set(sameAddress, r.Address == w.address)
	set(newPlace, r.Filed != w.filed || r.Ledger != w.ledger || r.Time != w.time)
	set(hasCounterparty, r.HasCounterparty)
	set(sameAmount, r.Kind == Holding && r.Amount == w.amount)
	set(hasAsset, !r.Asset.IsNative())
	set(hasMemo, r.Memo.Type != NoMemo)
	set(hasOperation, r.Operation != 0)
	set(hasBalance, r.Balance != [32]byte{})
	return head
}

func repeatsAmount(kind Kind, head uint64) bool { return kind == Holding && head&sameAmount != 0 }

// Reader decodes a run of rows.
type Reader struct {
	// Row is the one that Next has just read.
	Row Row

	rest   []byte
	failed bool
}

// NewReader returns the reader of a run.
func NewReader(rows []byte) *Reader { return &Reader{rest: rows} }

// OK reports whether every row so far could be read.
func (r *Reader) OK() bool { return !r.failed }

// Next reads another row. It reports false at the end of the run, and at a row that is malformed.
func (r *Reader) Next() bool {
	if r.failed || len(r.rest) == 0 {
		return false
	}
	row := &r.Row
	previousAmount := row.Amount
	head := r.number(knownBits)
	*row = Row{Address: row.Address, Filed: row.Filed, Ledger: row.Ledger, Time: row.Time}
	row.Kind = Kind(head & kindBits)
	row.Flags = Flags(head >> flagsAt & flagBits)
	if head&sameAddress == 0 {
		copy(row.Address[:], r.take(32))
	}
	if head&newPlace != 0 {
		r.readPlace()
	}
	r.require(row.Ledger != 0)
	if row.Kind.hasOperation() {
		row.Transaction = uint32(r.number(maxTransaction))
	}
	if head&hasOperation != 0 {
		row.Operation = uint32(r.number(maxOperation))
	}
	if head&hasAsset != 0 {
		r.readAsset()
	}
	if repeatsAmount(row.Kind, head) {
		row.Amount = previousAmount
	} else if row.Kind.hasAmount() {
		row.Amount = int64(r.number(math.MaxInt64))
	}
	row.HasCounterparty = row.Kind != Holding && head&hasCounterparty != 0
	if row.HasCounterparty {
		copy(row.Counterparty[:], r.take(32))
	}
	if head&hasMemo != 0 {
		r.readMemo()
	}
	if head&hasBalance != 0 {
		copy(row.Balance[:], r.take(32))
	}
	if row.Kind == Partial {
		row.Reason = Reason(r.number(uint64(Reasons - 1)))
	}
	return !r.failed
}

func (r *Reader) readPlace() {
	row := &r.Row
	row.Filed += uint32(r.number(uint64(eventid.MaxLedger - row.Filed)))
	row.Ledger = row.Filed - uint32(r.number(uint64(row.Filed)))
	zigzag := r.number(2 * maxTime)
	row.Time += int64(zigzag>>1) ^ -int64(zigzag&1)
	r.require(row.IsInRange())
}

func (r *Reader) readAsset() {
	asset := &r.Row.Asset
	length := int(r.number(uint64(len(asset.Code))))
	copy(asset.Code[:], r.take(length))
	copy(asset.Issuer[:], r.take(32))
	r.require(length > 0 && asset.CodeLength() == length)
}

func (r *Reader) readMemo() {
	memo := &r.Row.Memo
	memo.Type = MemoType(r.number(uint64(ReturnMemo)))
	memo.Value = string(r.take(int(r.number(MaxMemoSize))))
	r.require(memo.Type != NoMemo && utf8.ValidString(memo.Value))
}

// number reads a varint. One that is malformed or too large fails the reader, and gives zero.
func (r *Reader) number(most uint64) uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > most {
		r.failed = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *Reader) take(size int) []byte {
	if size > len(r.rest) {
		r.failed = true
		return nil
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *Reader) require(condition bool) { r.failed = r.failed || !condition }
