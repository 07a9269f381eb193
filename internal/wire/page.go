package wire

import "github.com/stealthscan/stealthscan/internal/eventid"

// Page is an IndexPage delivery: proved ledgers, and what a pack keeps of their announcements.
type Page struct {
	Network string
	// From and To are the ends of the page's span.
	From, To uint32
	// Times are close times in no order, some of them outside the page.
	Times []Mark
	// Digests are those that the host gave for the page's ledgers, and perhaps for others.
	Digests []byte
	Rows    []Row
}

// Row is what a pack keeps of an announcement. Only one that some scan could match gets a row.
type Row struct {
	ID           eventid.ID
	EphemeralKey [32]byte
	// Address is the start of the stealth key.
	Address [8]byte
	// Tag is the view tag, or zero if the row is Untagged.
	Tag byte
	// Scheme is 1 or 2.
	Scheme byte
	// Contract is an index into the contracts of the scan or the manifest that the row came from.
	Contract uint8
	Flags    RowFlags
}

// RowFlags describe a Row. Packs store the same three bits.
type RowFlags uint8

const (
	TagOnly    RowFlags = 1 << iota // the metadata is the tag alone
	Untagged                        // the metadata is empty
	Unverified                      // it was found by a byte search
)

// RowSize is the number of bytes that Row.Append adds.
const RowSize = 12 + 32 + 8 + 4

// AppendHead appends all but the rows, so that the core can add those with no copy between.
func (p *Page) AppendHead(out []byte) []byte {
	out = AppendBytes(out, p.Network)
	out = order.AppendUint32(out, p.From)
	out = order.AppendUint32(out, p.To)
	out = AppendMarks(out, p.Times)
	return AppendBytes(out, p.Digests)
}

// Append appends a row to a page's head, or to earlier rows.
func (r *Row) Append(out []byte) []byte {
	out = order.AppendUint64(out, r.ID.Operation)
	out = order.AppendUint32(out, r.ID.Index)
	out = append(out, r.EphemeralKey[:]...)
	out = append(out, r.Address[:]...)
	return append(out, r.Tag, r.Scheme, r.Contract, byte(r.Flags))
}

// DecodePage reads a head and its rows.
func DecodePage(data []byte) (Page, bool) {
	r := NewReader(data)
	var page Page
	page.Network = string(r.Bytes())
	page.From = r.Uint32()
	page.To = r.Uint32()
	page.Times = r.Marks()
	page.Digests = r.Bytes()
	page.Rows = r.Rows()
	return page, r.OK()
}

// Rows reads rows up to the end of the data.
func (r *Reader) Rows() []Row {
	rows := make([]Row, len(r.rest)/RowSize)
	for i := range rows {
		rows[i].decode((*[RowSize]byte)(r.take(RowSize)))
	}
	if r.More() {
		// What is left is less than a row, so this fails the reader.
		r.take(RowSize)
	}
	return rows
}

// decode is the inverse of Append. It goes by offsets, since a merge reads millions of rows.
func (r *Row) decode(data *[RowSize]byte) {
	r.ID.Operation = order.Uint64(data[0:8])
	r.ID.Index = order.Uint32(data[8:12])
	r.EphemeralKey = [32]byte(data[12:44])
	r.Address = [8]byte(data[44:52])
	r.Tag = data[52]
	r.Scheme = data[53]
	r.Contract = data[54]
	r.Flags = RowFlags(data[55])
}
