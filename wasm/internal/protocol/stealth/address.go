package stealth

import (
	"errors"
	"strconv"

	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// AddressPrefix begins every meta-address.
const AddressPrefix = "st:xlm:"

// MetaAddress is what a recipient publishes: the public keys K and V.
type MetaAddress struct{ Spending, Viewing [32]byte }

// Validate checks that both keys are canonical curve points of prime order, as every honest one is.
// Half of all mistyped keys are on the curve, and only one in eight of those has that order.
func (m MetaAddress) Validate() error {
	_, err := m.spendingPoint()
	return err
}

// spendingPoint validates the whole address, and returns K.
func (m MetaAddress) spendingPoint() (*edwards25519.Point, error) {
	spending, isPoint := kernel.DecodePoint(&m.Spending)
	viewing, isPointToo := kernel.DecodePoint(&m.Viewing)
	var work kernel.Workspace
	batch := []kernel.Candidate{{Scalar: fiveOrdersLessOne, Peer: m.Spending}, {Scalar: fiveOrdersLessOne, Peer: m.Viewing}}
	work.SharedSecrets(batch)
	const advice = " public key, since no wallet makes such a key. Copy it again from where you got it"
	switch {
	case !isPoint || !hasU(spending, &batch[0].Secret):
		return nil, errors.New("the meta-address has a mistake in its first half, the spending" + advice)
	case !isPointToo || !hasU(viewing, &batch[1].Secret):
		return nil, errors.New("the meta-address has a mistake in its second half, the viewing" + advice)
	}
	return spending, nil
}

// fiveOrdersLessOne is 5L − 1, where L is the group's prime order. X25519's clamping leaves it as it is.
// It takes Q + T, with Q of order L and T of small order, to −Q, which has the same u as Q.
// So X25519, the quickest multiplication at hand, gives a point's own u back exactly when T is zero.
var fiveOrdersLessOne = [32]byte{
	0xa0, 0x23, 0xcd, 0xd0, 0x83, 0xef, 0x5b, 0xb8, 0x2f, 0x10, 0xd6, 0x2e, 0x59, 0xe1, 0x5a, 0x68,
	0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x50,
}

// hasU reports whether u is the point's Montgomery coordinate, (1 + y) / (1 − y).
// It refuses a u of zero, which is what X25519 gives for every point of small order.
func hasU(point *edwards25519.Point, u *[32]byte) bool {
	if *u == [32]byte{} {
		return false
	}
	// The coordinates are projective, so the equation is u·(z − y) = z + y.
	_, y, z, _ := point.ExtendedCoordinates()
	var product, sum, difference field.Element
	_, _ = product.SetBytes(u[:]) // only a wrong length fails
	product.Multiply(&product, difference.Subtract(z, y))
	sum.Add(z, y)
	return product.Equal(&sum) == 1
}

// String returns the meta-address in its canonical form, in lower case.
func (m MetaAddress) String() string {
	out := append(make([]byte, 0, len(AddressPrefix)+128), AddressPrefix...)
	out = text.AppendHex(out, m.Spending[:])
	out = text.AppendHex(out, m.Viewing[:])
	return string(out)
}

// WithChecksum returns the meta-address in mixed case. Digit i is a capital if it is a letter,
// and bit i of the canonical form's SHA-256 is set, counting from the first byte's highest bit.
func (m MetaAddress) WithChecksum() string {
	out := []byte(m.String())
	hash := kernel.Sum256(out)
	digits := out[len(AddressPrefix):]
	for i, digit := range digits {
		if digit >= 'a' && hash[i/8]<<(i%8) >= 0x80 {
			digits[i] &^= lowerCaseBit
		}
	}
	return string(out)
}

// isMixedCase reports whether some hex digits have both capitals and small letters.
func isMixedCase(digits []byte) bool {
	var capitals, small byte
	for _, digit := range digits {
		capitals |= within(digit, 'A', 'F')
		small |= within(digit, 'a', 'f')
	}
	return capitals&small != 0
}

// ParseMetaAddress reads and validates a meta-address as pasted: it accepts digits in one case or
// with their checksum, 0x after the prefix, and spaces or invisible characters anywhere.
// Its errors never quote the text, which may be a misplaced secret.
func ParseMetaAddress(pasted string) (MetaAddress, error) {
	visible := text.DropBlanks([]byte(pasted))
	defer clear(visible)
	digits, ok := cutPrefix(visible, AddressPrefix)
	if !ok {
		return MetaAddress{}, errors.New("the meta-address " + whyNoPrefix(visible))
	}
	digits, _ = cutPrefix(digits, "0x")
	var keys [64]byte
	if problem := decodeHex(keys[:], digits); problem != "" {
		return MetaAddress{}, errors.New("the meta-address must have 128 hex digits after " + AddressPrefix + ", but " + problem)
	}
	address := MetaAddress{[32]byte(keys[:32]), [32]byte(keys[32:])}
	if err := address.Validate(); err != nil {
		return MetaAddress{}, err
	}
	if isMixedCase(digits) && address.WithChecksum()[len(AddressPrefix):] != string(digits) {
		return MetaAddress{}, errors.New("the meta-address has a mistake in it, since its capitals are a checksum that does not fit. Copy it again from where you got it")
	}
	return address, nil
}

// whyNoPrefix says what was pasted in place of a meta-address, to follow "the meta-address".
func whyNoPrefix(visible []byte) string {
	const rule = "must start with " + AddressPrefix
	_, otherChain := cutPrefix(visible, "st:")
	switch {
	case len(visible) == 0:
		return "is empty: it " + rule
	case otherChain:
		return rule + ", but this one is for another chain"
	case looksLikeStrkey(visible, 'S'):
		return rule + ", but this looks like an S… secret key: keep that private"
	case looksLikeStrkey(visible, 'G'):
		return rule + ", but this looks like a G… account address"
	}
	return rule
}

// ParseSeed reads 32 bytes of hex as pasted: it accepts capitals, 0x, and spaces
// or invisible characters anywhere. Its time does not depend on the digits'
// values, and its errors never quote the text.
func ParseSeed(pasted []byte) ([32]byte, error) {
	visible := text.DropBlanks(pasted)
	defer clear(visible)
	digits, _ := cutPrefix(visible, "0x")
	var seed [32]byte
	problem := decodeHex(seed[:], digits)
	if problem == "" {
		return seed, nil
	}
	if _, isAddress := cutPrefix(visible, "st:"); isAddress {
		problem = "this looks like a meta-address"
	} else if looksLikeStrkey(visible, 'S') {
		problem = "this looks like an S… secret key: derive the stealth keys from it first"
	} else if looksLikeStrkey(visible, 'G') {
		problem = "this looks like a G… account address"
	}
	return [32]byte{}, errors.New("the viewing key must be 64 hex digits, but " + problem)
}

// looksLikeStrkey reports whether some text has a strkey's length, and starts with a capital letter or its lower case.
func looksLikeStrkey(visible []byte, capital byte) bool {
	return len(visible) == text.StrkeyLength && visible[0]&^lowerCaseBit == capital
}

// decodeHex fills out from digits, or says what is wrong with them.
func decodeHex(out, digits []byte) (problem string) {
	for i, digit := range digits {
		value, valid := hexValue(digit)
		if !valid {
			return "character " + strconv.Itoa(i+1) + " is not one"
		}
		if i < 2*len(out) {
			out[i/2] = out[i/2]<<4 | value
		}
	}
	if len(digits) != 2*len(out) {
		return "it has " + strconv.Itoa(len(digits))
	}
	return ""
}
