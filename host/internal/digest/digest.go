// Package digest boils a ledger down to what it did to every account's money.
//
// A digest depends on its ledger alone, so ledgers can be digested in any order, and on every core. Amounts come from the
// ledger's entry changes, which every protocol has, and which no token's contract can forge.
package digest

import (
	"encoding/binary"
	"errors"

	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Digest is one ledger's rows, for all addresses. The holdings come first, and then the rest in the order of applying.
type Digest struct {
	Ledger uint32
	// IsUndecodable means that nothing is known of the ledger's transfers. It is not the same as having no rows.
	IsUndecodable bool
	rows          []byte
}

// Rows returns a reader of the rows.
func (d *Digest) Rows() *transferformat.Reader { return transferformat.NewReader(d.rows) }

// Append appends the digest to others, in a form that is private to one release.
func (d *Digest) Append(out []byte) []byte {
	out = binary.LittleEndian.AppendUint32(out, d.Ledger)
	if d.IsUndecodable {
		return append(out, 0)
	}
	return wire.AppendBytes(append(out, 1), d.rows)
}

// Split is the inverse of Append. The digests share data's memory.
func Split(data []byte) ([]Digest, error) {
	var digests []Digest
	r := wire.NewReader(data)
	for r.More() {
		d := Digest{Ledger: r.Uint32(), IsUndecodable: r.Byte() == 0}
		if !d.IsUndecodable {
			d.rows = r.Bytes()
		}
		digests = append(digests, d)
	}
	if !r.OK() {
		return nil, errors.New("the core delivered a malformed digest")
	}
	return digests, nil
}
