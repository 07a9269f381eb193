package event

import "encoding/binary"

// AnnounceTopic is the first topic of every announcement, as base64 XDR.
const AnnounceTopic = "AAAADwAAAAhhbm5vdW5jZQ=="

const announceSymbol = "\x00\x00\x00\x0f\x00\x00\x00\x08announce"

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

var armSizes = [...]int{armAccount: 36, armContract: 32, armMuxedAccount: 40, armClaimableBalance: 36, armLiquidityPool: 32}

// announcement is a view into an event's XDR.
type announcement struct {
	scheme, bucket   uint32
	flags            Flags
	key, r, metadata []byte
	caller           []byte // an SCAddress, in layout 1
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
	if word := x.take(4); !x.failed {
		return binary.BigEndian.Uint32(word)
	}
	return 0
}

func (x *xdr) require(condition bool) { x.failed = x.failed || !condition }

func (x *xdr) expect(word uint32) { x.require(x.uint32() == word) }

func (x *xdr) bytes() []byte {
	x.expect(typeBytes)
	size := x.uint32()
	data := x.take(int(size))
	for _, padding := range x.take(-len(data) & 3) {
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
		a.flags, a.bucket = layout2, x.uint32()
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
	x.expect(1) // present
	x.expect(3)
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
	for range maxCallerSize / 4 {
		if a.readPayload(x, whole) {
			return true
		}
		x.take(4)
	}
	return false
}

func (a *announcement) readPayload(x xdr, whole bool) bool {
	a.r, a.metadata = x.bytes(), x.bytes()
	if x.failed || len(a.r) != 32 || whole && len(x.rest) > 0 {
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
		x.require(topics > 3)
		x.take(4)
	}
	return false
}
