package console

import (
	"strings"
	"testing"
	"unicode"
)

func TestPrintable(t *testing.T) {
	if got, want := Printable("a\x1b[2J\r\n\u009b\u202e é'\xff"), `a\x1b[2J\r\n\u009b\u202e é'`+"\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzPrintable(f *testing.F) {
	f.Add("\x1b]0;title\a\xc2")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Printable(text); strings.ContainsFunc(got, unicode.IsControl) || strings.ToValidUTF8(got, "") != got {
			t.Errorf("got %q", got)
		}
	})
}
