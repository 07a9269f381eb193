package event

import "encoding/binary"

// AnnounceTopic is the first topic of every announcement, as base64 XDR.
const AnnounceTopic = "AAAADwAAAAhhbm5vdW5jZQ=="

// announceSymbol is AnnounceTopic, decoded.
const announceSymbol = "\x00\x00\x00\x0f\x00\x00\x00\x08announce"

// wordSize is the size of XDR's types, arms and lengths. Every value is padded to a multiple of it.
const wordSize = 4

// The SCVal types and SCAddress arms of Stellar-contract.x.
const (
	typeU32     = 3
	typeBytes   = 13
	typeVec     = 16
	typeAddress = 18

	armAccount          = 0
	armContract         = 1
	armMuxedAccount     = 2
	armClaimableBalance = 3
	armLiquidityPool    = 4
)

// armSizes gives the size of what follows each arm of an SCAddress.
var armSizes = [...]int{armAccount: 36, armContract: 32, armMuxedAccount: 40, armClaimableBalance: 36, armLiquidityPool: 32}

// announcement is a view into an event's XDR.
type announcement struct {
	scheme, bucket   uint32 // only layout 2 has a bucket
	flags            Flags
	key, r, metadata []byte // the stealth key and R have 32 bytes each
	caller           []byte // an SCAddress. It is nil in layout 2, and if its arm is unknown
}

// xdr consumes bytes. Once it has failed, it stays failed.
type xdr struct {
	rest   []byte
	failed bool
}

func (x *xdr) take(size int) []byte {
	if x.failed || uint(size) > uint(len(x.rest)) {
		x.failed = true
		return nil
	}
	taken := x.rest[:size]
	x.rest = x.rest[size:]
	return taken
}

func (x *xdr) uint32() uint32 {
	if word := x.take(wordSize); !x.failed {
		return binary.BigEndian.Uint32(word)
	}
	return 0
}

func (x *xdr) require(condition bool) { x.failed = x.failed || !condition }

func (x *xdr) expect(word uint32) { x.require(x.uint32() == word) }

// bytes reads an SCVal of bytes, whose padding must be zero.
func (x *xdr) bytes() []byte {
	x.expect(typeBytes)
	size := x.uint32()
	data := x.take(int(size))
	for _, padding := range x.take(-len(data) & (wordSize - 1)) {
		x.require(padding == 0)
	}
	return data
}

// readTopics reads the three topics that both layouts have. The third tells
// the layouts apart, so later topics do not matter.
func (a *announcement) readTopics(x *xdr) {
	*a = announcement{}
	x.require(string(x.take(len(announceSymbol))) == announceSymbol)
	x.expect(typeU32)
	a.scheme = x.uint32()
	if third := x.uint32(); third == typeU32 {
		a.flags = layout2
		a.bucket = x.uint32()
	} else {
		x.require(third == typeAddress)
		a.readStealthAddress(x)
	}
}

func (a *announcement) readStealthAddress(x *xdr) {
	if arm := x.uint32(); arm == armContract {
		a.flags |= paysContract
	} else {
		x.require(arm == armAccount)
		x.expect(0) // ed25519
	}
	a.key = x.take(32)
}

// readValue reads the event's value from the start of data. If whole is set, it must fill data.
func (a *announcement) readValue(data []byte, whole bool) bool {
	x := xdr{rest: data}
	x.expect(typeVec)
	x.expect(1) // the vector is present
	x.expect(3) // it holds an address, R and the metadata
	x.expect(typeAddress)
	if a.flags&layout2 != 0 {
		a.readStealthAddress(&x)
		return a.readPayload(x, whole)
	}
	address := x.rest
	if arm := x.uint32(); arm < uint32(len(armSizes)) {
		x.take(armSizes[arm])
		a.caller = address[:len(address)-len(x.rest)]
		return a.readPayload(x, whole)
	}
	// A later protocol's kind of caller has an unknown size, and must not hide the payment behind it.
	const maxCallerSize = 256
	for range maxCallerSize / wordSize {
		if a.readPayload(x, whole) {
			return true
		}
		x.take(wordSize)
	}
	return false
}

// readPayload reads R and the metadata, which end the value. It takes a copy of x, so that the caller can try again further on.
func (a *announcement) readPayload(x xdr, whole bool) bool {
	a.r = x.bytes()
	a.metadata = x.bytes()
	hasExcess := whole && len(x.rest) > 0
	if x.failed || len(a.r) != 32 || hasExcess {
		return false
	}
	switch len(a.metadata) {
	case 0:
		a.flags |= Untagged
	case 1:
		a.flags |= TagOnly
	}
	return true
}

// readBody reads a ContractEvent from its count of topics on.
func (a *announcement) readBody(body []byte, whole bool) bool {
	x := xdr{rest: body}
	topics := x.uint32()
	a.readTopics(&x)
	// Later topics can be of any type, even an unknown one, so search for the value behind them.
	for topics >= 3 && !x.failed {
		if attempt := *a; attempt.readValue(x.rest, whole) {
			*a = attempt
			return true
		}
		x.require(topics > 3) // with no later topics, the value can only be here
		x.take(wordSize)
	}
	return false
}
