package text

import (
	"testing"
	"unicode"
)

func TestIsBlankAgreesWithUnicode(t *testing.T) {
	const dosEndOfFile, unassigned = 0x1a, 0x2065
	for c := range unicode.MaxRune + 1 {
		if want := unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) || c == dosEndOfFile || c == unassigned; IsBlank(c) != want {
			t.Errorf("%U: want %t", c, want)
		}
	}
}
