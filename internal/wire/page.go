package wire

import "github.com/stealthscan/stealthscan/internal/eventid"

// Page is an IndexPage delivery: proved ledgers, and what a pack keeps of their announcements.
type Page struct {
	Network  string
	From, To uint32
	// Times are close times in no order, some of them outside the page.
	Times []Mark
	Rows  []Row
}

// Row is an announcement that some scan could match.
type Row struct {
	ID           eventid.ID
	EphemeralKey [32]byte
	// Address is the start of the stealth key.
	Address     [8]byte
	Tag, Scheme byte
	// Contract is an index into the scan's contracts.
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

const rowSize = 12 + 32 + 8 + 4

// AppendHead appends all but the rows, so that the core can add those with no copy between.
func (p *Page) AppendHead(out []byte) []byte {
	return appendMarks(order.AppendUint32(order.AppendUint32(appendBytes(out, p.Network), p.From), p.To), p.Times)
}

// Append appends a row to a page's head, or to its earlier rows.
func (r *Row) Append(out []byte) []byte {
	out = order.AppendUint32(order.AppendUint64(out, r.ID.Operation), r.ID.Index)
	return append(append(append(out, r.EphemeralKey[:]...), r.Address[:]...), r.Tag, r.Scheme, r.Contract, byte(r.Flags))
}

// DecodePage reads a head and its rows.
func DecodePage(data []byte) (Page, bool) {
	r := reader{rest: data}
	page := Page{Network: string(r.bytes()), From: r.uint32(), To: r.uint32(), Times: r.marks()}
	page.Rows = make([]Row, 0, len(r.rest)/rowSize)
	for r.more() {
		row := Row{ID: eventid.ID{Operation: r.uint64(), Index: r.uint32()}, EphemeralKey: [32]byte(r.fixed(32)), Address: [8]byte(r.fixed(8))}
		tail := r.fixed(4)
		row.Tag, row.Scheme, row.Contract, row.Flags = tail[0], tail[1], tail[2], RowFlags(tail[3])
		page.Rows = append(page.Rows, row)
	}
	return page, !r.failed
}
