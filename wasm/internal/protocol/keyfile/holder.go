package keyfile

import (
	"crypto/subtle"

	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// holder is what one object has of a key. Two that were merged by hand give each field twice.
type holder struct {
	depth int
	// A recovery kit calls the viewing seed a scalar.
	addresses, seeds, kitSeeds values
	name                       []byte
	// nameAt is where a name that is a list or an object begins, until it ends.
	nameAt int
}

// values are those of one field.
type values struct {
	texts   [][]byte
	notText bool
}

func (h *holder) take(name string, t *token) {
	v := &h.addresses
	switch name {
	case "viewingkey":
		v = &h.seeds
	case "viewingscalarhex":
		v = &h.kitSeeds
	}
	if t.kind != '"' {
		v.notText = true
		return
	}
	value := text.DropBlanks(t.value)
	if n := len(v.texts); n == 0 || subtle.ConstantTimeCompare(v.texts[n-1], value) == 0 {
		v.texts = append(v.texts, value)
	}
}

// takeName keeps whatever was written as text, so that a customer's number keeps every digit.
func (h *holder) takeName(t *token) {
	switch h.name = t.value; t.kind {
	case 'n':
		h.name = nil
	case '{', '[':
		h.nameAt = t.at
	}
}

func (h *holder) endName(fileSoFar []byte) {
	if h.nameAt != 0 {
		h.name, h.nameAt = fileSoFar[h.nameAt:], 0
	}
}

func (h *holder) viewingKeys() *values {
	if len(h.seeds.texts) == 0 && len(h.kitSeeds.texts) > 0 {
		return &h.kitSeeds
	}
	return &h.seeds
}

func (h *holder) hasKeyField() bool { return len(h.addresses.texts)+len(h.viewingKeys().texts) > 0 }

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
