package stealth

import (
	"errors"
	"strconv"

	"filippo.io/edwards25519"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
)

const addressPrefix = "st:xlm:"

// MetaAddress is what a recipient publishes: the public keys K and V.
type MetaAddress struct{ Spending, Viewing [32]byte }

// Validate checks that both keys are canonical curve points, and that the
// viewing key does not have small order, which would make every shared secret zero.
func (m MetaAddress) Validate() error {
	_, err := m.spendingPoint()
	return err
}

// spendingPoint validates the whole address.
func (m MetaAddress) spendingPoint() (*edwards25519.Point, error) {
	const advice = ": check that the meta-address was copied correctly"
	spending, ok := kernel.DecodePoint(&m.Spending)
	if !ok {
		return nil, errors.New("the spending public key is not a canonical curve point" + advice)
	}
	viewing, ok := kernel.DecodePoint(&m.Viewing)
	if !ok {
		return nil, errors.New("the viewing public key is not a canonical curve point" + advice)
	}
	if hasSmallOrder(viewing) {
		return nil, errors.New("the viewing public key has small order" + advice)
	}
	return spending, nil
}

func (m MetaAddress) String() string {
	const digits = "0123456789abcdef"
	text := append(make([]byte, 0, len(addressPrefix)+128), addressPrefix...)
	for _, b := range append(m.Spending[:], m.Viewing[:]...) {
		text = append(text, digits[b>>4], digits[b&15])
	}
	return string(text)
}

// ParseMetaAddress reads and validates a meta-address as pasted: it accepts
// capitals, 0x after the prefix, and spaces or invisible characters anywhere.
// Its errors never quote the text, which may be a misplaced secret.
func ParseMetaAddress(text string) (MetaAddress, error) {
	visible := dropBlanks([]byte(text))
	defer clear(visible)
	digits, ok := cutPrefix(visible, addressPrefix)
	if !ok {
		return MetaAddress{}, errors.New("the meta-address " + whyNoPrefix(visible))
	}
	digits, _ = cutPrefix(digits, "0x")
	var keys [64]byte
	if problem := decodeHex(keys[:], digits); problem != "" {
		return MetaAddress{}, errors.New("the meta-address must have 128 hex digits after " + addressPrefix + ", but " + problem)
	}
	address := MetaAddress{[32]byte(keys[:32]), [32]byte(keys[32:])}
	if err := address.Validate(); err != nil {
		return MetaAddress{}, err
	}
	return address, nil
}

func whyNoPrefix(text []byte) string {
	const rule = "must start with " + addressPrefix
	_, otherChain := cutPrefix(text, "st:")
	switch {
	case len(text) == 0:
		return "is empty: it " + rule
	case otherChain:
		return rule + ", but this one is for another chain"
	case looksLikeStrkey(text, 'S'):
		return rule + ", but this looks like an S… secret key: keep that private"
	case looksLikeStrkey(text, 'G'):
		return rule + ", but this looks like a G… account address"
	}
	return rule
}

// ParseSeed reads 32 bytes of hex as pasted: it accepts capitals, 0x, and spaces
// or invisible characters anywhere. Its time does not depend on the digits'
// values, and its errors never quote the text.
func ParseSeed(text []byte) ([32]byte, error) {
	visible := dropBlanks(text)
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

func looksLikeStrkey(text []byte, kind byte) bool { return len(text) == 56 && text[0]&^0x20 == kind }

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
