package keyfile

import (
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

const (
	seedDigits    = 64
	addressDigits = 128
)

// notes is all the text of a file that is in no key's fields. A meta-address and its
// viewing key that are both somewhere in there are a recipient too, whatever the fields are called.
type notes struct {
	// seeds are the runs of hex digits that have a seed's length.
	seeds [][]byte
	// addresses has the digits of each meta-address, by its viewing public key.
	// The digits are empty, and not nil, for a meta-address that is in the reply already.
	addresses table.Table[[]byte]
	// unclaimed means that addresses has had digits. Until then, no seed is worth deriving a public key from.
	unclaimed bool
}

// read looks for seeds and meta-addresses in some text.
func (n *notes) read(note []byte) {
	for digits := range stealth.HexRuns(note) {
		switch len(digits) {
		case seedDigits:
			n.seeds = append(n.seeds, digits)
		case addressDigits:
			if noted := n.addressAt(digits); *noted == nil {
				*noted = digits
				n.unclaimed = true
			}
		}
	}
}

// claim notes that a meta-address is in the reply, so that eachKey does not give it again.
func (n *notes) claim(metaAddress []byte) {
	if len(metaAddress) >= addressDigits {
		*n.addressAt(metaAddress[len(metaAddress)-addressDigits:]) = []byte{}
	}
}

// addressAt returns where addresses keeps the meta-address with these digits.
func (n *notes) addressAt(digits []byte) *[]byte {
	var viewing [32]byte
	text.DecodeHex(viewing[:], digits[addressDigits/2:])
	return n.addresses.At(string(viewing[:]))
}

// eachKey calls take for each seed that belongs to an unclaimed meta-address.
func (n *notes) eachKey(take func(metaAddress, viewingKey []byte)) {
	if !n.unclaimed {
		return
	}
	for _, digits := range n.seeds {
		viewing := stealth.PublicKeyOfHex(digits)
		if address := n.addresses.Get(string(viewing[:])); len(address) > 0 {
			take(append([]byte(stealth.AddressPrefix), address...), digits)
		}
	}
}
