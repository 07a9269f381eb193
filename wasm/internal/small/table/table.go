// Package table stands in for Go's maps, whose code is too large for the module.
package table

import (
	"unsafe"

	"github.com/stealthscan/stealthscan/wasm/internal/small/xxh64"
)

// Table maps text to values. The zero value is empty.
//
// It is a trie over the bits of each key's hash. That never has to be rebuilt, and keys
// that were picked to collide add one level for every two bits that they share.
type Table[V any] struct{ root *node[V] }

type node[V any] struct {
	children [4]*node[V]
	key      string
	value    V
}

// find returns the link to a key's node, or the nil link where that node would go.
func (t *Table[V]) find(key string) **node[V] {
	hash := xxh64.Sum(unsafe.Slice(unsafe.StringData(key), len(key)))
	at := &t.root
	for *at != nil && (*at).key != key {
		at = &(*at).children[hash&3]
		hash >>= 2
	}
	return at
}

// Get returns a key's value, or the zero value.
func (t *Table[V]) Get(key string) (value V) {
	if n := *t.find(key); n != nil {
		return n.value
	}
	return value
}

// At returns where a key's value is kept, which is the zero value for a new key.
func (t *Table[V]) At(key string) *V {
	at := t.find(key)
	if *at == nil {
		*at = &node[V]{key: key}
	}
	return &(*at).value
}
