package chainflags

import (
	"strings"
	"testing"
)

func FuzzParseHeader(f *testing.F) {
	f.Add("Authorization: Bearer a:b")
	f.Add("A: b\r\nC: d")
	f.Fuzz(func(t *testing.T, line string) {
		if name, value, err := parseHeader(line); err == nil && (strings.ContainsAny(name, " :") || strings.ContainsAny(name+value, "\r\n\x00")) {
			t.Errorf("got %q: %q", name, value)
		}
	})
}
