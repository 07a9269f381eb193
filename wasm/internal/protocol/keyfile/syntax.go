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
	// field is the value's name in the object around it, if there is one.
	field []byte
	// value is a string's content, or any other scalar's text.
	value []byte
	// depth counts the brackets around the token. A value's own brackets are not around it.
	depth int
	// at is the token's offset in the file.
	at int
}

// tokens reads any number of JSON values in a row, as cat joins files. It forgives what pasting and
// hand editing leave: invisible characters, line comments, trailing commas and a Markdown fence.
// It does not recurse, so a level of nesting costs one byte.
type tokens struct {
	json.Reader
	// open has the opening brackets that are not closed yet, the innermost last.
	open []byte
	// needsComma is set after a value, and not after an opening bracket.
	needsComma bool
}

// next returns the next token. It returns false at the end, or after a failure that Status then shows.
func (ts *tokens) next() (token, bool) {
	t := token{depth: len(ts.open)}
	ts.skipBlanks()
	if t.depth == 0 {
		if ts.Pos == len(ts.Data) {
			return t, false
		}
		ts.readValue(&t)
		return t, ts.Status == json.OK
	}

	opening := ts.open[t.depth-1]
	closing := opening + (']' - '[') // braces are as far apart in ASCII
	if ts.needsComma && ts.Peek() != closing {
		ts.Expect(',')
		ts.skipBlanks()
	}
	if ts.Peek() == closing {
		t = token{kind: closing, depth: t.depth - 1, at: ts.Pos}
		ts.open = ts.open[:t.depth]
		ts.Pos++
		ts.needsComma = true
		return t, true
	}
	if opening == '{' {
		t.field = ts.readName()
	}
	ts.readValue(&t)
	return t, ts.Status == json.OK
}

// readName reads a field's name and its colon.
func (ts *tokens) readName() []byte {
	// Bytes would accept a null. This Expect can only fail.
	if ts.Peek() != '"' {
		ts.Expect('"')
	}
	name := ts.Bytes()
	ts.skipBlanks()
	ts.Expect(':')
	ts.skipBlanks()
	return name
}

// readValue reads a scalar, or an opening bracket, into t.
func (ts *tokens) readValue(t *token) {
	t.kind = ts.Peek()
	t.at = ts.Pos
	ts.needsComma = true
	switch t.kind {
	case '{', '[':
		ts.open = append(ts.open, t.kind)
		ts.Pos++
		ts.needsComma = false
	case '"':
		t.value = ts.Bytes()
	default:
		ts.Skip()
		t.value = ts.Data[t.at:ts.Pos]
	}
}

// skipBlanks passes over blanks and comments. A Markdown fence counts as a comment.
func (ts *tokens) skipBlanks() {
	inComment := false
	for ts.Pos < len(ts.Data) {
		rest := ts.Data[ts.Pos:]
		c := rune(rest[0])
		size := 1
		if c >= utf8.RuneSelf { // the decoder indexes a table, and a comment may hold a key
			c, size = utf8.DecodeRune(rest)
		}
		if c == '\n' || c == '\r' {
			inComment = false
		}
		if !inComment {
			inComment = c == '#' || bytes.HasPrefix(rest, []byte("//")) || bytes.HasPrefix(rest, []byte("```"))
		}
		if !inComment && !text.IsBlank(c) {
			return
		}
		ts.Pos += size
	}
}

// line returns the number of the line that the reader has come to, from 1.
func (ts *tokens) line() int {
	line := 1
	for _, c := range ts.Data[:min(ts.Pos, len(ts.Data))] {
		if c == '\n' {
			line++
		}
	}
	return line
}

// foldName makes viewingKey, ViewingKey and viewing_key one name. It returns nothing for
// a long name, because that could be a misplaced key, and names may appear in errors.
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
