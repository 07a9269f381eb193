package event

import (
	"encoding/binary"

	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// Renderer writes announcements and matches as JSON. A result is valid until the next call.
type Renderer struct {
	// Contracts are the C… ids that a Place's Contract indexes.
	Contracts []string

	out json.Object
	// scratch is always empty. Its memory holds one member's text on the way to out.
	scratch []byte
}

// Match renders announcement i as a payment to a recipient, whom it names unless metaAddress is empty.
func (r *Renderer) Match(b *Batch, i int, key *[32]byte, metaAddress string) []byte {
	r.shared(b, i, key)
	r.out.StringIfSet("metaAddress", metaAddress)
	return r.close(b, i)
}

// Announcement renders announcement i of a batch that keeps all, from a source with details.
func (r *Renderer) Announcement(b *Batch, i int) []byte {
	d := &b.details[i]
	r.shared(b, i, &d.key)
	if place := &b.Places[i]; place.Flags&layout2 != 0 {
		r.out.String("caller", r.Contracts[place.Contract])
		r.out.Int("layout", 2)
		r.out.Int("viewTagBucket", int64(d.bucket))
	} else {
		if d.callerSize > 0 {
			r.put("caller", appendAddress(r.scratch, b.extra[d.extraAt+d.metadataSize:][:d.callerSize]))
		}
		r.out.Int("layout", 1)
	}
	return r.close(b, i)
}

// put adds a string that was appended to r.scratch, and keeps that memory for the next.
func (r *Renderer) put(name string, value []byte) {
	r.out.Bytes(name, value)
	r.scratch = value[:0]
}

// shared starts an object with the members that matches and announcements both have.
func (r *Renderer) shared(b *Batch, i int, key *[32]byte) {
	record := &b.Records[i]
	place := &b.Places[i]
	r.out.Reset()
	if place.Flags&Unverified == 0 {
		r.put("id", place.ID().Append(r.scratch))
	}
	r.out.IntIfSet("ledger", int64(place.ID().Ledger()))

	// Without details, the metadata is known only if it is the tag alone, or is empty.
	scheme := uint32(record.Scheme)
	metadata := []byte{record.Tag}
	hasMetadata := place.Flags&(TagOnly|Untagged) != 0
	if place.Flags&Untagged != 0 {
		metadata = nil
	}
	if len(b.details) > 0 {
		d := &b.details[i]
		scheme = d.scheme
		metadata = b.extra[d.extraAt:][:d.metadataSize]
		hasMetadata = true
		if _, ok := text.ParseTime(d.closedAt[:]); ok {
			r.out.Bytes("ledgerClosedAt", d.closedAt[:])
		}
		var hash [32]byte
		if text.DecodeHex(hash[:], d.txHash[:]) {
			r.put("txHash", text.AppendHex(r.scratch, hash[:]))
		}
	}
	r.out.String("contractId", r.Contracts[place.Contract])
	r.out.Int("schemeId", int64(scheme))
	version := byte(text.Account)
	if place.Flags&paysContract != 0 {
		version = text.Contract
	}
	r.put("stealthAddress", text.AppendStrkey(r.scratch, version, key[:]))
	r.put("ephemeralPubKey", text.AppendHex(r.scratch, record.R[:]))
	if hasMetadata {
		r.put("metadata", text.AppendHex(r.scratch, metadata))
	}
}

func (r *Renderer) close(b *Batch, i int) []byte {
	if b.Places[i].Flags&Unverified != 0 {
		r.out.Bool("unverified", true)
	}
	return r.out.Close()
}

// appendAddress appends the strkey of an SCAddress whose arm is in armSizes.
func appendAddress(out, address []byte) []byte {
	body := address[wordSize:]
	switch binary.BigEndian.Uint32(address) {
	case armAccount:
		return text.AppendStrkey(out, text.Account, body[wordSize:]) // after the key's type
	case armContract:
		return text.AppendStrkey(out, text.Contract, body)
	case armMuxedAccount: // XDR puts the id first, and a strkey puts it last
		return text.AppendStrkey(out, text.MuxedAccount, append(body[8:40:40], body[:8]...))
	case armClaimableBalance: // a strkey keeps one byte of the type
		return text.AppendStrkey(out, text.ClaimableBalance, body[3:])
	default:
		return text.AppendStrkey(out, text.LiquidityPool, body)
	}
}
