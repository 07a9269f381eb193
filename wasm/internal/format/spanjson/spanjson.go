// Package spanjson reads and writes a set of ledgers as JSON: a list of inclusive [from, to] pairs, in rising order.
package spanjson

import (
	"strings"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// Text returns the JSON of a set.
func Text(set span.Set) string {
	pairs := make([]string, len(set))
	for i, s := range set {
		pairs[i] = "[" + text.Int(s.From) + "," + text.Int(s.To) + "]"
	}
	return "[" + strings.Join(pairs, ",") + "]"
}

// Read is the inverse of Text. It stops at the first span that a set could not have.
func Read(j *json.Reader) span.Set {
	var set span.Set
	for range j.Elements() {
		var ends [2]uint32
		for i := range j.Elements() {
			ends[min(i, 1)] = j.Uint32()
		}
		next := span.Span{From: ends[0], To: ends[1]}
		apart := len(set) == 0 || set[len(set)-1].To < max(next.From, 1)-1
		if j.Require(apart && !next.Empty()) {
			set = append(set, next)
		}
	}
	return set
}
