package console

import (
	"strings"
	"testing"
	"unicode"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestPrintable(t *testing.T) {
	if got, want := Printable("a\x1b[2J\r\n\u009b\u202e é'\xff"), `a\x1b[2J\r\n\u009b\u202e é'`+"\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHiding(t *testing.T) {
	key := devnet.DemoRecipient(0)
	public := key.MetaAddress + " " + devnet.Contract + " /home/me/keys.json"
	for text, want := range map[string]string{
		public:                                  public,
		"open 0x" + key.ViewingKey + ": absent": "open [hidden]: absent",
		"st:xlm:" + key.ViewingKey:              "[hidden]",
		"S" + strings.Repeat("A", 55):           "[hidden]",
		strings.Repeat("a/", 43) + "==":         "[hidden]",
		"file https://me:pass@rpc.test:8/v1/KEY?token=KEY: absent": "file https://rpc.test:8: absent",
		"http://rpc.test?KEY and http://rpc.test":                  "http://rpc.test and http://rpc.test",
	} {
		if got := HideKeys(HideURLs(text)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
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
