package devnet

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"
)

// Contract is the announcer of every event that names no other.
var Contract = ContractID("announcer")

// ContractID makes up a C… id from a name.
func ContractID(name string) string {
	id := sha256.Sum256([]byte("stealthscan devnet contract " + name))
	return strkey.MustEncode(strkey.VersionByteContract, id[:])
}

// Announcement is what an announcer contract emits. Change any field to make an odd one.
type Announcement struct {
	// Layout is 1 or 2. Zero means 1.
	Layout int
	Scheme uint32
	// StealthKey is the key behind the stealth address.
	StealthKey [32]byte
	// Caller is the announcing account's key. Layout 2 has no place for it.
	Caller          [32]byte
	EphemeralPubKey [32]byte
	// Metadata starts with the view tag.
	Metadata []byte
	// FifthTopic adds the topic that later versions of the contract propose to layout 2.
	FifthTopic bool
}

// StealthAddress is the G… account that was paid.
func (a Announcement) StealthAddress() string {
	return strkey.MustEncode(strkey.VersionByteAccountID, a.StealthKey[:])
}

var announceTopic = Symbol("announce")

// At returns the announcement as an event of Contract.
func (a Announcement) At(position Position) Event {
	event := Event{Position: position}
	ephemeral, metadata := Bytes(a.EphemeralPubKey[:]), Bytes(a.Metadata)
	if a.Layout != 2 {
		event.Topics = [][]byte{announceTopic, U32(a.Scheme), Account(a.StealthKey)}
		event.Value = Vec(Account(a.Caller), ephemeral, metadata)
		return event
	}
	var tag byte
	if len(a.Metadata) > 0 {
		tag = a.Metadata[0]
	}
	event.Topics = [][]byte{announceTopic, U32(a.Scheme), U32(uint32(tag)), U32(1)}
	if a.FifthTopic {
		event.Topics = append(event.Topics, U32(1))
	}
	event.Value = Vec(Account(a.StealthKey), ephemeral, metadata)
	return event
}

// The functions below write ScVals as XDR. Stellar's encoder is too slow for
// millions of events, and cannot write a malformed one. A test compares the two.

// U32 encodes a number.
func U32(number uint32) []byte { return scVal(xdr.ScValTypeScvU32, 0, number) }

// Symbol encodes a symbol.
func Symbol(name string) []byte { return opaque(xdr.ScValTypeScvSymbol, []byte(name)) }

// Bytes encodes a byte string.
func Bytes(data []byte) []byte { return opaque(xdr.ScValTypeScvBytes, data) }

// Account encodes the address of a G… account.
func Account(key [32]byte) []byte {
	head := scVal(xdr.ScValTypeScvAddress, len(key), uint32(xdr.ScAddressTypeScAddressTypeAccount), uint32(xdr.PublicKeyTypePublicKeyTypeEd25519))
	return append(head, key[:]...)
}

// ContractAddress encodes the address of a C… contract.
func ContractAddress(id [32]byte) []byte {
	return append(scVal(xdr.ScValTypeScvAddress, len(id), uint32(xdr.ScAddressTypeScAddressTypeContract)), id[:]...)
}

// Vec encodes a list of encoded values.
func Vec(items ...[]byte) []byte {
	size := 0
	for _, item := range items {
		size += len(item)
	}
	const present = 1
	out := scVal(xdr.ScValTypeScvVec, size, present, uint32(len(items)))
	for _, item := range items {
		out = append(out, item...)
	}
	return out
}

func opaque(kind xdr.ScValType, data []byte) []byte {
	padding := "\x00\x00\x00"[:-len(data)&3]
	return append(append(scVal(kind, len(data)+len(padding), uint32(len(data))), data...), padding...)
}

// scVal starts a value with its type and some words, leaving room for more bytes.
func scVal(kind xdr.ScValType, room int, words ...uint32) []byte {
	out := binary.BigEndian.AppendUint32(make([]byte, 0, 4+4*len(words)+room), uint32(kind))
	for _, word := range words {
		out = binary.BigEndian.AppendUint32(out, word)
	}
	return out
}
