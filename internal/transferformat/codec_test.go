package transferformat

import (
	"encoding/hex"
	"math"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stealthscan/stealthscan/internal/packformat"
)

var usd = Asset{Code: [12]byte{'U', 'S', 'D'}, Issuer: [32]byte{9}}

var sampleRows = []Row{
	{Address: [32]byte{1}, Kind: Received, Filed: 100, Ledger: 98, Time: 1_767_225_600, Transaction: 3, Amount: 400_000_000,
		Counterparty: [32]byte{2}, HasCounterparty: true, Memo: Memo{TextMemo, "é"}},
	{Address: [32]byte{1}, Kind: Holding, Flags: Opened, Filed: 100, Ledger: 98, Time: 1_767_225_600, Amount: 400_000_000},
	{Address: [32]byte{1}, Kind: Offered, Flags: Revocable, Filed: 100, Ledger: 100, Time: 1_767_225_610, Transaction: 1, Operation: 99, Asset: usd, Amount: math.MaxInt64, HasCounterparty: true},
	{Address: [32]byte{1}, Kind: Claimable, Flags: Owned, Filed: 101, Ledger: 101, Time: 1_767_225_615, Transaction: 1, Amount: 1, Balance: [32]byte{7}},
	{Address: [32]byte{1}, Kind: Sent, Filed: 101, Ledger: 101, Time: 1_767_225_615, Transaction: 2, Amount: 5},
	{Address: [32]byte{1}, Kind: Unclaimable, Flags: Claim, Filed: 101, Ledger: 101, Time: 1_767_225_615, Balance: [32]byte{7}},
	{Address: [32]byte{1}, Kind: Holding, Flags: Frozen, Filed: 101, Ledger: 101, Time: 1_767_225_615, Asset: usd},
	{Address: [32]byte{1}, Kind: Removed, Filed: 101, Ledger: 101, Time: 1_767_225_615},
	{Kind: Partial, Reason: Capped, Filed: 101, Ledger: 101},
}

// sample is version 1 of sampleRows, as a whole file. Every later release must read it.
const sample = "5353545201000000640000006500000009000000b0200100000000000000000000000000000000000000000000000000000000000000640280e4ad950d038088debe0102000000000000000000000000000000000000000000000000000000000000000102c3a96db9510000140163035553440900000000000000000000000000000000000000000000000000000000000000ffffffffffffffff7f00000000000000000000000000000000000000000000000000000000000000009b880101000a010107000000000000000000000000000000000000000000000000000000000000000a02058c84010700000000000000000000000000000000000000000000000000000000000000ad120355534409000000000000000000000000000000000000000000000000000000000000000e17000000000000000000000000000000000000000000000000000000000000000000009de4ad950d02"

var sampleEntry = packformat.Entry{Content: packformat.Transfers, From: 100, To: 101, Rows: len(sampleRows)}

func encode(rows []Row) []byte {
	file := sampleEntry.Header()
	var w Writer
	for i := range rows {
		file = w.Append(file, &rows[i])
	}
	return file
}

func decode(file []byte, entry packformat.Entry) (rows []Row, err error) {
	err = ReadFile(file, entry, func(row *Row) { rows = append(rows, *row) })
	return rows, err
}

func TestTheSampleIsReadAndWrittenAsItIs(t *testing.T) {
	file, _ := hex.DecodeString(sample)
	if got := hex.EncodeToString(encode(sampleRows)); got != sample {
		t.Fatalf("the rows are written as %s", got)
	}
	if rows, err := decode(file, sampleEntry); err != nil || !slices.Equal(rows, sampleRows) {
		t.Errorf("got %+v, %v", rows, err)
	}
}

func TestAFileMustBeWhatItsEntrySays(t *testing.T) {
	file := encode(sampleRows)
	for size := packformat.HeaderSize; size < len(file); size++ {
		if _, err := decode(file[:size], sampleEntry); err == nil {
			t.Errorf("the first %d bytes are accepted", size)
		}
	}
	for _, entry := range []packformat.Entry{{From: 101, To: 101, Rows: 9}, {From: 100, To: 100, Rows: 9}, {From: 100, To: 101, Rows: 8}} {
		if _, err := decode(file, entry); err == nil {
			t.Errorf("it is accepted as %+v", entry)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(encode(sampleRows)[packformat.HeaderSize:])
	f.Fuzz(func(t *testing.T, data []byte) {
		var rows []Row
		for r := NewReader(data); r.Next(); {
			row := r.Row
			hasSafeText := utf8.ValidString(row.Memo.Value) && (row.Asset == Asset{} || row.Asset.CodeLength() > 0)
			if row.Amount < 0 || row.Ledger == 0 || row.Ledger > row.Filed || row.Time < 0 || !hasSafeText {
				t.Fatalf("it accepts %+v", row)
			}
			rows = append(rows, row)
		}
		entry := packformat.Entry{From: 1, To: math.MaxUint32, Rows: len(rows)}
		if again, err := decode(encode(rows), entry); len(rows) <= MaxRows && (err != nil || !slices.Equal(again, rows)) {
			t.Fatalf("%+v comes back as %+v, %v", rows, again, err)
		}
	})
}
