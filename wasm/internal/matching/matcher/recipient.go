package matcher

import (
	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
)

// recipient is a key and what is derived from it, each part when it is first needed.
type recipient struct {
	Key
	tagKey   kernel.TagKey
	scalar   [32]byte
	spending kernel.Point

	// Each of these says that the field of that name has been derived.
	hasTagKey, hasScalar, hasSpending bool
}

func (r *recipient) publicTagKey() *kernel.TagKey {
	if !r.hasTagKey {
		r.tagKey.Set(&r.Address.Viewing)
		r.hasTagKey = true
	}
	return &r.tagKey
}

func (r *recipient) viewingScalar() *[32]byte {
	if !r.hasScalar {
		r.scalar = stealth.SeedScalar(&r.ViewingSeed)
		r.hasScalar = true
	}
	return &r.scalar
}

func (r *recipient) spendingPoint() *kernel.Point {
	if !r.hasSpending {
		point, ok := kernel.DecodePoint(&r.Address.Spending)
		if !ok {
			panic("match: a meta-address was not validated")
		}
		r.spending.Set(point)
		r.hasSpending = true
	}
	return &r.spending
}
