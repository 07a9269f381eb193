package text

import (
	"encoding/base64"
	"strings"
	"testing"
)

func FuzzStandIns(f *testing.F) {
	for _, seed := range []string{"", "A", "@Z", "[,`", "1,000,000 Ledgers", "\xff\xfe\xfd\xfc"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, words string) {
		isASCII := !strings.ContainsFunc(words, func(c rune) bool { return c > 127 })
		if got := Lower(words); isASCII && got != strings.ToLower(words) {
			t.Errorf("in lower case it is %q", got)
		}
		if got := Without(words, ','); got != strings.ReplaceAll(words, ",", "") {
			t.Errorf("without commas it is %q", got)
		}
		if got := Base64(words); got != base64.StdEncoding.EncodeToString([]byte(words)) {
			t.Errorf("in base64 it is %q", got)
		}
	})
}
