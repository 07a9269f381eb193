// Package json reads and writes JSON without reflection. It stands in for
// encoding/json, which is too large and too slow for the module.
package json

import "iter"

// MaxDepth bounds the nesting of a value that is skipped.
const MaxDepth = 64

// Status is the first thing that went wrong for a Reader.
type Status uint8

const (
	OK      Status = iota
	Short          // the data ended early, and more of it could make it valid
	Invalid        // not JSON, or not the type that was asked for
	TooDeep        // nested beyond MaxDepth
	Unfit          // the caller refused a value
)

// Reader pulls values from a buffer. After a failure every method returns a
// zero value, so callers check Status once, at the end. Null reads as the zero
// value of any type.
type Reader struct {
	Data []byte
	// Pos is the offset in Data of the first byte that has not been consumed.
	Pos    int
	Status Status

	// unescaped holds the strings that had escapes. Any other string is a slice of Data.
	unescaped []byte
}

// Reset starts over on new data, and invalidates the strings read so far.
func (r *Reader) Reset(data []byte) {
	r.Data = data
	r.Pos = 0
	r.Status = OK
	r.unescaped = r.unescaped[:0]
}

func (r *Reader) fail(status Status) {
	if r.Status == OK {
		r.Status = status
	}
}

// Require fails the reader unless ok, and returns ok. It is how a list is refused at its first bad item.
func (r *Reader) Require(ok bool) bool {
	if !ok {
		r.fail(Unfit)
	}
	return ok
}

// Peek skips white space and returns the next byte, or 0 after a failure.
func (r *Reader) Peek() byte {
	if r.Status != OK {
		return 0
	}
	for ; r.Pos < len(r.Data); r.Pos++ {
		if c := r.Data[r.Pos]; !IsSpace(c) {
			return c
		}
	}
	r.Status = Short
	return 0
}

// IsSpace reports whether JSON counts c as white space.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// Expect consumes one byte of punctuation.
func (r *Reader) Expect(c byte) bool {
	if r.Peek() != c {
		r.fail(Invalid)
		return false
	}
	r.Pos++
	return true
}

// More reports whether an object or array has another item. It consumes the
// comma before the item, or the closing bracket.
func (r *Reader) More(closing byte, first bool) bool {
	if r.Peek() == closing {
		r.Pos++
		return false
	}
	return r.Status == OK && (first || r.Expect(','))
}

// Key reads a member's name and its colon.
func (r *Reader) Key() []byte {
	key := r.quoted()
	r.Expect(':')
	return key
}

// Members ranges over the names in an object. The loop must read or skip each value.
func (r *Reader) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if r.Null() || !r.Expect('{') {
			return
		}
		for first := true; r.More('}', first); first = false {
			if !yield(r.Key()) {
				return
			}
		}
	}
}

// Elements ranges over the indexes of an array. The loop must read or skip each value.
func (r *Reader) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		if r.Null() || !r.Expect('[') {
			return
		}
		for i := 0; r.More(']', i == 0); i++ {
			if !yield(i) {
				return
			}
		}
	}
}

// Null consumes a null if one is next.
func (r *Reader) Null() bool { return r.Peek() == 'n' && r.word("null") }

// Bool reads true or false.
func (r *Reader) Bool() bool {
	if r.Peek() == 't' {
		return r.word("true")
	}
	if !r.Null() {
		r.word("false")
	}
	return false
}

// word consumes a literal such as null, or fails.
func (r *Reader) word(word string) bool {
	for i := 0; i < len(word) && r.Status == OK; i++ {
		if r.next() != word[i] {
			r.fail(Invalid)
		}
	}
	return r.Status == OK
}

// next consumes one byte. It returns 0 at the end of the data.
func (r *Reader) next() byte {
	if r.Pos >= len(r.Data) {
		r.fail(Short)
		return 0
	}
	r.Pos++
	return r.Data[r.Pos-1]
}

// Skip passes over one value of any type, and checks its syntax.
func (r *Reader) Skip() { r.skip(0) }

func (r *Reader) skip(depth int) {
	switch c := r.Peek(); c {
	case '"':
		r.quoted()
	case 't', 'f', 'n':
		r.Bool()
	case '{', '[':
		if depth == MaxDepth {
			r.fail(TooDeep)
			return
		}
		r.Pos++
		closing := c + 2 // ASCII puts each closing bracket two after its opening one
		for first := true; r.More(closing, first); first = false {
			if c == '{' {
				r.Key()
			}
			r.skip(depth + 1)
		}
	default:
		r.number()
	}
}

// Finish reports whether all went well and only white space is left.
func (r *Reader) Finish() bool {
	if r.Status != OK {
		return false
	}
	r.Peek() // it fails with Short only if it finds nothing but white space
	return r.Status == Short
}
