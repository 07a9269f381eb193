// Package keyfile reads the text of a key file, or of the Wraith demo wallet's recovery kit, for every host.
//
// It finds every recipient in the text, or refuses it. The keys themselves are checked when they are loaded. No error quotes a value.
package keyfile

import (
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

const expectedForm = `a key file is {"metaAddress": "st:xlm:…", "viewingKey": "…"}, or a list of those`

const givenTwice = "a field is given twice, with different values: list several keys as [{…}, {…}]"

// maxDepth bounds the holders that are open at once, and so the memory.
const maxDepth = 10_000

// reader gathers a file's keys as its tokens come.
type reader struct {
	tokens
	// unsealed means that the text came out of a sealed entry.
	unsealed bool
	// out is the reply's list, without its end. found counts what is in it.
	out   []byte
	found int

	// entryDepth is 1 within a list at the top, and otherwise 0.
	entryDepth int
	entry      entry
	entries    int
	// holders are the open objects that have a field of a key, the innermost last.
	holders []holder
	notes   notes
}

// entry is an object at the top of the file, or of a list there.
type entry struct {
	foundBefore int
	seal        seal
	// wrapsSeal means that an object within it is sealed.
	wrapsSeal bool
	// others are names that may be misspelt.
	others []string
}

// Read returns the JSON list of a file's keys and sealed entries, which docs/interface.md describes, or says what is wrong with the file.
func Read(file []byte, unsealed bool) (list []byte, problem string) {
	r := &reader{unsealed: unsealed}
	r.Reset(file)
	for t, ok := r.next(); ok && problem == ""; t, ok = r.next() {
		problem = r.take(&t)
	}
	switch {
	case problem != "" && r.entries > 1:
		problem = "entry " + text.Int(r.entries) + ": " + problem
	case problem != "":
	case r.Status == json.Short:
		problem = "line " + text.Int(r.line()) + ": the JSON is cut short"
	case r.Status != json.OK:
		problem = "line " + text.Int(r.line()) + ": not valid JSON (check its commas, and that its quotes are straight double ones): " + expectedForm
	case r.found == 0:
		problem = "it holds no key: make one with 'stealthscan keys'"
	default:
		r.notes.eachKey(func(metaAddress, viewingKey []byte) { r.addKey(metaAddress, viewingKey, nil) })
	}
	return append(r.out, ']'), problem
}

func (r *reader) take(t *token) (problem string) {
	if t.depth > maxDepth {
		return "it is nested beyond the limit of " + text.Int(maxDepth) + " levels: " + expectedForm
	}
	if t.depth == 0 && (t.kind == '[' || t.kind == ']') {
		r.entryDepth = len(r.open)
		return ""
	}
	atTop := t.depth == r.entryDepth
	switch {
	case atTop && t.kind == '{':
		r.entry, r.entries = entry{foundBefore: r.found}, r.entries+1
	case t.kind == '}' || t.kind == ']':
		return r.close(t, atTop)
	case atTop:
		return expectedForm
	default:
		return r.takeField(t, t.depth == r.entryDepth+1)
	}
	return ""
}

// holderAt returns the holder for the open object whose fields are at a depth.
func (r *reader) holderAt(depth int) *holder {
	if n := len(r.holders); n == 0 || r.holders[n-1].depth != depth {
		r.holders = append(r.holders, holder{depth: depth})
	}
	return &r.holders[len(r.holders)-1]
}

func (r *reader) takeField(t *token, ofEntry bool) (problem string) {
	r.notes.read(t.field)
	switch name := foldName(t.field); {
	case name == "metaaddress" || name == "viewingkey" || name == "viewingscalarhex":
		r.holderAt(t.depth).take(name, t)
		return ""
	case name == "name":
		r.holderAt(t.depth).takeName(t)
	case !ofEntry:
		r.entry.wrapsSeal = r.entry.wrapsSeal || name == sealFields[ciphertextField]
	case name == "version":
		if !isVersionOne(t) {
			return "its version is not 1, the only one that this release reads: upgrade stealthscan"
		}
	default:
		r.entry.seal.take(name, t)
		r.entry.noteOther(name)
	}
	r.notes.read(t.value)
	return ""
}

func isVersionOne(t *token) bool {
	j := json.Reader{Data: append(text.DropBlanks(t.value), ' ')}
	return t.kind == 'n' || j.Int() == 1 && j.Finish()
}

func (e *entry) noteOther(name string) {
	const most = 5
	for _, c := range []byte(name) {
		if c-'a' >= 26 {
			return
		}
	}
	if name != "" && len(e.others) < most {
		e.others = append(e.others, name)
	}
}

func (r *reader) close(t *token, isEntry bool) (problem string) {
	var h holder
	if n := len(r.holders) - 1; n >= 0 && r.holders[n].depth > t.depth {
		h, r.holders = r.holders[n], r.holders[:n]
	}
	if n := len(r.holders) - 1; n >= 0 && r.holders[n].depth == t.depth {
		r.holders[n].endName(r.Data[:r.Pos])
	}
	switch {
	case isEntry && r.entry.seal.present && r.unsealed:
		return "it is encrypted twice"
	// Within a key, a seal may be the wallet's own secret. Anywhere else it may hide a recipient.
	case isEntry && r.entry.wrapsSeal && !h.hasKeyField():
		return "it has something encrypted inside another object, where that cannot be opened: list keys and sealed files as [{…}, {…}]"
	case isEntry && r.entry.seal.present:
		sealed, problem := r.entry.seal.encode()
		if r.add(sealed); problem != "" {
			return problem
		}
		if h.isStellarKey() {
			return r.addKeys(&h)
		}
	// An entry may only wrap keys, and a note may be of another chain or name a contact.
	case isEntry && (h.hasKeyField() || r.found == r.entry.foundBefore), h.isStellarKey():
		return r.addKeys(&h)
	}
	h.eachValue(r.notes.read)
	return ""
}

func (r *reader) addKeys(h *holder) (problem string) {
	seeds := h.viewingKeys()
	switch {
	case len(h.addresses.texts) == 0:
		return r.lacks("metaAddress", &h.addresses)
	case len(seeds.texts) == 0:
		return r.lacks("viewingKey", seeds)
	case len(seeds.texts) != len(h.addresses.texts):
		return givenTwice
	case len(seeds.texts) > 1:
		h.name = nil // it may be either's
	}
	for i, address := range h.addresses.texts {
		r.addKey(address, seeds.texts[i], h.name)
	}
	return ""
}

func (r *reader) lacks(name string, given *values) string {
	switch {
	case given.notText:
		return `"` + name + `" must be text, in double quotes`
	case len(r.entry.others) > 0:
		return `it has no "` + name + `" field: check the spelling of ` + strings.Join(r.entry.others, ", ")
	}
	return `it has no "` + name + `" field: ` + expectedForm
}

func (r *reader) addKey(metaAddress, viewingKey, name []byte) {
	var out json.Object
	out.Bytes("metaAddress", metaAddress)
	out.Bytes("viewingKey", viewingKey)
	out.StringIfSet("name", string(name))
	r.notes.claim(metaAddress)
	r.add(out.Close())
}

func (r *reader) add(item []byte) {
	separator := byte(',')
	if r.found++; r.found == 1 {
		separator = '['
	}
	r.out = append(append(r.out, separator), item...)
	clear(item)
}
