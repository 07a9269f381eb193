package mask

import (
	"encoding/hex"
	"strings"
	"testing"
)

func TestEveryPartOfAURLIsHidden(t *testing.T) {
	const hostKey = "0123456789abcdefghijklmn"
	for _, c := range []struct{ url, label, cleaned string }{
		{"https://rpc.example", "https://rpc.example", "https://rpc.example"},
		{"http://[::1]:8000/rpc/v1", "http://[::1]:8000", "http://[::1]:8000/rpc/v1"},
		{"https://alice:hunter2@rpc.example", "https://rpc.example", "https://***:***@rpc.example"},
		{"https://alice:hunt@2222@rpc.example", "https://rpc.example", "https://***:***@***@rpc.example"},
		{"https://rpc.example/v1/s3cret/", "https://rpc.example", "https://rpc.example/v1/***/"},
		{"https://rpc.example?key=s3cret&id=0ther", "https://rpc.example", "https://rpc.example?key=***&id=***"},
		{"https://rpc.example#s3cret", "https://rpc.example", "https://rpc.example#***"},
		{"https://rpc.example/to@s3cret", "https://rpc.example", "https://rpc.example/to@***"},
		{"https://" + hostKey + ".rpc.example:8443", "https://***.rpc.example:8443", "https://***.rpc.example:8443"},
	} {
		var s Secrets
		if label := s.AddURL(c.url); label != c.label || s.Clean(c.url) != c.cleaned {
			t.Errorf("%s is named %s and cleaned to %s, want %s and %s", c.url, label, s.Clean(c.url), c.label, c.cleaned)
		}
	}
}

func TestAPortDoesNotMakeAHostNameLong(t *testing.T) {
	const url = "http://stellar-rpc-testnet:8000"
	if label := new(Secrets).AddURL(url); label != url {
		t.Error(label)
	}
}

func TestASecretIsHiddenHoweverItIsEchoed(t *testing.T) {
	var s Secrets
	s.AddURL("https://rpc.example/?key=open%24esame%2Fwide&pct=100%&bad=%zzzz")
	s.Add("Bearer tok3n.of.a.header")
	s.Add("id=c00kie;\tv=1")
	s.Add("ab/cde+fgh/ijk")
	s.Add("pa$$word!2024")
	for said, want := range map[string]string{
		"short words: ab/cde+fgh/ijk":       "short words: ***",
		"escaped: pa%24%24word!2024":        "escaped: ***",
		"its tail: ...of.a.header":          "its tail: ..***",
		"as written: open%24esame%2Fwide":   "as written: ***",
		"unescaped: open$esame/wide":        "unescaped: ***/***",
		"no escapes: 100% %zzzz":            "no escapes: *** ***",
		"headers: tok3n.of.a.header,c00kie": "headers: ***,***",
		"in a word: xxc00kiexx":             "in a word: xx***xx",
		"twice: c00kiec00kie":               "twice: ***",
		"cut short: tok3n.of.a…":            "cut short: ***???",
		"cut to eight: tok3n.of":            "cut to eight: ***",
		"too little to tell: tok3n.o":       "too little to tell: tok3n.o",
	} {
		if cleaned, quoted := s.Clean(said), s.Quote(said); cleaned != want || quoted != `"`+want+`"` {
			t.Errorf("got %s and %s, want %s", cleaned, quoted, want)
		}
	}
}

func TestOurOwnCutShowsNoStartOfASecret(t *testing.T) {
	var s Secrets
	s.Add("s3cret.key")
	for _, c := range []struct{ got, want string }{
		{s.Clean(strings.Repeat(" ", 498) + "s3cret.key"), strings.Repeat(" ", 498) + "***..."},
		{s.Quote(strings.Repeat(" ", 198) + "s3cret.key"), `"` + strings.Repeat(" ", 198) + `***..."`},
		{Quote(strings.Repeat(" ", 199) + strings.Repeat("k", 99)), `"` + strings.Repeat(" ", 199) + `***..."`},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestQuote(t *testing.T) {
	for said, want := range map[string]string{
		"":                                      `""`,
		"limit must not exceed 200":             `"limit must not exceed 200"`,
		"\x1b[2J \"é\"":                         `"?[2J '??'"`,
		"a\r\nb\x00\x7f\u202e":                  `"a??b?????"`,
		"bad key 0123456789abcdef0123456789 ok": `"bad key *** ok"`,
		"nineteen 0123456789abcdefghi":          `"nineteen 0123456789abcdefghi"`,
		"twenty Az09+/-_=%Az09+/-_=%.":          `"twenty ***."`,
		strings.Repeat("word ", 40):             `"` + strings.Repeat("word ", 40) + `"`,
		strings.Repeat("word ", 999):            `"` + strings.Repeat("word ", 40) + `..."`,
	} {
		if got := Quote(said); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCleanKeepsAHostsPathsAndQuotes(t *testing.T) {
	const account = `open "/var/lib/stealthscan/packs/manifest.json"`
	if got := new(Secrets).Clean(account + "\n"); got != account+"?" {
		t.Errorf("got %s", got)
	}
}

func FuzzNothingUnsafeIsShown(f *testing.F) {
	f.Add([]byte("key"), "https://a:b@c/%", "before \x1b\"", "after")
	f.Add([]byte("a longer key"), "", strings.Repeat(". ", 98), strings.Repeat("é", 300))
	f.Fuzz(func(t *testing.T, seed []byte, otherURL, before, after string) {
		key := "key-" + hex.EncodeToString(seed) + "-end"
		start := key[:8]
		for _, add := range []func(*Secrets){
			func(s *Secrets) { s.AddURL("https://user:" + key + "@rpc.example") },
			func(s *Secrets) { s.AddURL("https://rpc.example/v1/" + key) },
			func(s *Secrets) { s.AddURL("https://rpc.example?a=%6b" + key[1:]) },
			func(s *Secrets) { s.Add("Bearer " + key) },
		} {
			var s Secrets
			s.AddURL(otherURL)
			add(&s)
			quoted := s.Quote(before + key + after)
			if strings.Count(quoted, `"`) != 2 {
				t.Errorf("%s has no clear end", quoted)
			}
			for _, shown := range []string{quoted, s.Clean(before + key + after)} {
				if strings.Contains(shown, start) || len(shown) > 1000 || strings.ContainsFunc(shown, func(c rune) bool { return c < ' ' || c > '~' }) {
					t.Errorf("%q is shown, with the key %s", shown, key)
				}
			}
		}
	})
}
