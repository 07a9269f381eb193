package keyfile

import (
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

const seedDigits, addressDigits = 64, 128

// notes is all the text of a file that is in no key's fields. A meta-address and its
// viewing key that are both somewhere in there are a recipient too, whatever the fields are called.
type notes struct {
	seeds [][]byte
	// addresses has the digits of each meta-address by its viewing half, or no digits for one that is taken.
	addresses table.Table[[]byte]
	unclaimed bool
}

func (n *notes) read(note []byte) {
	for digits := range stealth.HexRuns(note) {
		switch len(digits) {
		case seedDigits:
			n.seeds = append(n.seeds, digits)
		case addressDigits:
			n.note(digits, digits)
		}
	}
}

// claim notes a meta-address that has its key.
func (n *notes) claim(metaAddress []byte) {
	if len(metaAddress) >= addressDigits {
		n.note(metaAddress[len(metaAddress)-addressDigits:], []byte{})
	}
}

func (n *notes) note(digits, unclaimed []byte) {
	var viewing [32]byte
	text.DecodeHex(viewing[:], digits[addressDigits/2:])
	if noted := n.addresses.At(string(viewing[:])); *noted == nil || len(unclaimed) == 0 {
		*noted, n.unclaimed = unclaimed, n.unclaimed || len(unclaimed) > 0
	}
}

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
