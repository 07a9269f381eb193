package keyfile

import (
	"bytes"
	"unicode/utf8"

	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// token is a value, or a bracket of one.
type token struct {
	// kind is a bracket, a quote for a string, or the first byte of a number or a word.
	kind byte
	// field is its name in the object around it, and value a string's content or any other scalar's text.
	field, value []byte
	// depth counts the brackets around it, and at is where it begins.
	depth, at int
}

// tokens reads any number of JSON values, as cat joins files. It forgives what pasting and hand editing
// leave: invisible characters, line comments, trailing commas and a Markdown fence. It takes a byte for each level.
type tokens struct {
	json.Reader
	open []byte
	// needsComma is set after a value.
	needsComma bool
}

// next returns false at the end, or after a failure that Status then shows.
func (ts *tokens) next() (t token, ok bool) {
	around := byte(0)
	if t.depth = len(ts.open); t.depth > 0 {
		around = ts.open[t.depth-1]
	}
	closing := around + ']' - '['
	if ts.skipBlanks(); around == 0 && ts.Pos == len(ts.Data) {
		return t, false
	}
	if around != 0 && ts.needsComma && ts.Peek() != closing {
		ts.Expect(',')
		ts.skipBlanks()
	}
	if ts.needsComma = true; around != 0 && ts.Peek() == closing {
		ts.open, ts.Pos = ts.open[:t.depth-1], ts.Pos+1
		return token{kind: closing, depth: t.depth - 1, at: ts.Pos - 1}, true
	}
	if around == '{' {
		if ts.Peek() != '"' {
			ts.Expect('"')
		}
		t.field = ts.Bytes()
		ts.skipBlanks()
		ts.Expect(':')
		ts.skipBlanks()
	}
	switch t.at, t.kind = ts.Pos, ts.Peek(); t.kind {
	case '{', '[':
		ts.open, ts.Pos, ts.needsComma = append(ts.open, t.kind), ts.Pos+1, false
	case '"':
		t.value = ts.Bytes()
	default:
		ts.Skip()
		t.value = ts.Data[t.at:ts.Pos]
	}
	return t, ts.Status == json.OK
}

func (ts *tokens) skipBlanks() {
	for inComment := false; ts.Pos < len(ts.Data); {
		rest := ts.Data[ts.Pos:]
		c, size := rune(rest[0]), 1
		if c >= utf8.RuneSelf { // the decoder indexes a table, and a comment may hold a key
			c, size = utf8.DecodeRune(rest)
		}
		inComment = inComment && c != '\n' && c != '\r' || c == '#' || bytes.HasPrefix(rest, []byte("//")) || bytes.HasPrefix(rest, []byte("```"))
		if !inComment && !text.IsBlank(c) {
			return
		}
		ts.Pos += size
	}
}

func (ts *tokens) line() int {
	line := 1
	for _, c := range ts.Data[:min(ts.Pos, len(ts.Data))] {
		if c == '\n' {
			line++
		}
	}
	return line
}

// foldName makes viewingKey, ViewingKey and viewing_key one name. It gives none for one that is long enough to be a key.
func foldName(field []byte) string {
	const longest = 24
	visible := text.DropBlanks(field)
	if len(visible) > 2*longest {
		return ""
	}
	folded := visible[:0]
	for _, c := range visible {
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		if c != '_' && c != '-' {
			folded = append(folded, c)
		}
	}
	if len(folded) > longest {
		return ""
	}
	return string(folded)
}
