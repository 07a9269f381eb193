package keyfile

import (
	"crypto/subtle"

	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// The fields of a key, as foldName spells them.
const (
	addressField = "metaaddress"
	seedField    = "viewingkey"
	// A recovery kit calls the viewing seed a scalar.
	kitSeedField = "viewingscalarhex"
)

// holder is the fields of a key that one object has. Two objects that were merged by hand give each field twice.
type holder struct {
	// depth is that of the object's fields.
	depth                      int
	addresses, seeds, kitSeeds values
	name                       []byte
	// since is where its history begins, as it was written, or is empty.
	since []byte
	// nameAt is the offset of a name that is a list or an object, while that is still open. Otherwise it is zero.
	nameAt int
}

// values are what an object gives for one field.
type values struct {
	// texts are the strings, without blanks. None repeats the one before it.
	texts [][]byte
	// notText means that some value was no string.
	notText bool
}

// take takes in the value of one of a key's fields.
func (h *holder) take(name string, t *token) {
	var v *values
	switch name {
	case seedField:
		v = &h.seeds
	case kitSeedField:
		v = &h.kitSeeds
	default:
		v = &h.addresses
	}
	if t.kind != '"' {
		v.notText = true
		return
	}
	value := text.DropBlanks(t.value)
	n := len(v.texts)
	repeated := n > 0 && subtle.ConstantTimeCompare(v.texts[n-1], value) == 1
	if !repeated {
		v.texts = append(v.texts, value)
	}
}

// takeName keeps whatever was written as text, so that a customer's number keeps every digit.
func (h *holder) takeName(t *token) {
	h.name = t.value
	switch t.kind {
	case 'n': // null
		h.name = nil
	case '{', '[':
		h.nameAt = t.at
	}
}

// takeSince keeps a value of any kind as text. An inbox judges it, and a scan has no use for it.
func (h *holder) takeSince(t *token) {
	switch t.kind {
	case 'n': // null
		h.since = nil
	case '{', '[':
		h.since = []byte{t.kind}
	default:
		h.since = t.value
	}
}

// endName finishes a name that is a list or an object, at its closing bracket.
func (h *holder) endName(fileSoFar []byte) {
	if h.nameAt != 0 {
		h.name = fileSoFar[h.nameAt:]
		h.nameAt = 0
	}
}

// viewingKeys returns the viewingKey field, or a recovery kit's field if only that has a value.
func (h *holder) viewingKeys() *values {
	if len(h.seeds.texts) == 0 && len(h.kitSeeds.texts) > 0 {
		return &h.kitSeeds
	}
	return &h.seeds
}

func (h *holder) hasKeyField() bool { return len(h.addresses.texts)+len(h.viewingKeys().texts) > 0 }

// isStellarKey reports whether the object has both halves of a key, with a meta-address for this chain.
func (h *holder) isStellarKey() bool {
	return len(h.addresses.texts) > 0 && len(h.viewingKeys().texts) > 0 && stealth.HasPrefix(h.addresses.texts[0])
}

func (h *holder) eachValue(take func([]byte)) {
	for _, v := range [...]*values{&h.addresses, &h.seeds, &h.kitSeeds} {
		for _, value := range v.texts {
			take(value)
		}
	}
}
