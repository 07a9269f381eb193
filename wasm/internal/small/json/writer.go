package json

import "strconv"

// Object writes one JSON object. The zero value is an empty one.
type Object struct{ out []byte }

// Reset starts a new object in the same memory.
func (o *Object) Reset() { o.out = o.out[:0] }

// Raw adds a member whose value is JSON already.
func (o *Object) Raw(name, value string) {
	separator := byte(',')
	if len(o.out) == 0 {
		separator = '{'
	}
	out := append(o.out, separator, '"')
	out = append(out, name...)
	out = append(out, '"', ':')
	o.out = append(out, value...)
}

// String adds a string member.
func (o *Object) String(name, value string) { o.Bytes(name, []byte(value)) }

// StringIfSet adds a string member unless it is empty.
func (o *Object) StringIfSet(name, value string) {
	if value != "" {
		o.String(name, value)
	}
}

// Bytes adds a string member, whose text is in value.
func (o *Object) Bytes(name string, value []byte) {
	const digits = "0123456789abcdef"
	o.Raw(name, `"`)
	for {
		plain := plainLength(value)
		o.out = append(o.out, value[:plain]...)
		if plain == len(value) {
			break
		}
		special := value[plain]
		o.out = append(o.out, '\\', 'u', '0', '0', digits[special>>4], digits[special&15])
		value = value[plain+1:]
	}
	o.out = append(o.out, '"')
}

// Int adds a number.
func (o *Object) Int(name string, value int64) {
	o.Raw(name, "")
	o.out = strconv.AppendInt(o.out, value, 10)
}

// IntIfSet adds a number unless it is zero.
func (o *Object) IntIfSet(name string, value int64) {
	if value != 0 {
		o.Int(name, value)
	}
}

// Bool adds true or false.
func (o *Object) Bool(name string, value bool) { o.Raw(name, strconv.FormatBool(value)) }

// Close returns the object's text, which is valid until the next call. More members may still be added, and the object closed again.
func (o *Object) Close() []byte {
	if len(o.out) == 0 {
		o.out = append(o.out, '{')
	}
	return append(o.out, '}')
}

// Continue starts with an object's text that lacks its closing brace.
func (o *Object) Continue(members string) { o.out = append(o.out[:0], members...) }

// BoolIfSet adds a member unless it is false.
func (o *Object) BoolIfSet(name string, value bool) {
	if value {
		o.Bool(name, value)
	}
}

// ListIfSet adds a list unless it is empty.
func (o *Object) ListIfSet(name string, list List) {
	if len(list) > 0 {
		o.Raw(name, "[")
		o.out = append(append(o.out, list...), ']')
	}
}

// List writes one JSON array. It holds the elements, with commas between them.
type List []byte

// Add adds an element that is JSON already.
func (l *List) Add(element []byte) {
	if len(*l) > 0 {
		*l = append(*l, ',')
	}
	*l = append(*l, element...)
}

// Text returns the array.
func (l List) Text() string { return "[" + string(l) + "]" }
