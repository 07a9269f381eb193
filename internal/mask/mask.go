// Package mask keeps API keys and control characters out of messages. The core uses
// it on all that a server or a host says, so every host hides the same things.
package mask

import "strings"

const hidden = "***"

// Secrets is the parts of URLs and headers that may be API keys. The zero value has none.
type Secrets struct{ parts []string }

// AddURL takes in a URL's secrets, and returns a name for it that holds none.
func (s *Secrets) AddURL(url string) (label string) {
	// Some providers put the key in the host name, where a long label gives it away.
	const longLabel = 24
	scheme, rest, _ := strings.Cut(url, "://")
	end := 0
	for end < len(rest) && rest[end] != '/' && rest[end] != '?' && rest[end] != '#' {
		end++
	}
	hostAt := strings.LastIndexByte(rest[:end], '@') + 1
	s.addWords(rest[:hostAt])
	s.addWords(rest[end:])
	label = scheme + "://"
	for host := rest[hostAt:end]; ; label += "." {
		part, others, more := strings.Cut(host, ".")
		if name, _, _ := strings.Cut(part, ":"); len(name) >= longLabel {
			s.addWord(name)
			part = hidden + part[len(name):]
		}
		if label, host = label+part, others; !more {
			return label
		}
	}
}

// Add takes in a header's value. A key that is all short words between separators is taken whole.
func (s *Secrets) Add(value string) {
	before := len(s.parts)
	if s.addWords(value); len(s.parts) == before {
		s.addWord(value)
	}
}

// addWords takes in each word of a value: as written, with its escapes undone, and escaped.
func (s *Secrets) addWords(value string) {
	for _, spelling := range [...]string{value, unescape(value)} {
		start := 0
		for i := 0; i <= len(spelling); i++ {
			if i == len(spelling) || strings.IndexByte("/?#&=;,:@+ \t", spelling[i]) >= 0 {
				s.addWord(spelling[start:i])
				start = i + 1
			}
		}
	}
}

func (s *Secrets) addWord(word string) {
	// Shorter ones, such as "rpc" and "v1", are no keys and would garble words.
	const shortest = 4
	if len(word) >= shortest {
		s.parts = append(s.parts, word, escape(word))
	}
}

func escape(text string) string {
	const digits = "0123456789ABCDEF"
	var out []byte
	for _, c := range []byte(text) {
		if isAlphanumeric(c) || strings.IndexByte("-_.~", c) >= 0 {
			out = append(out, c)
		} else {
			out = append(out, '%', digits[c>>4], digits[c&15])
		}
	}
	return string(out)
}

func isAlphanumeric(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' < 10 }

func unescape(text string) string {
	digit := func(c byte) int { return strings.IndexByte("0123456789abcdef", c|0x20) }
	var out []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) && min(digit(text[i+1]), digit(text[i+2])) >= 0 {
			out = append(out, byte(digit(text[i+1])<<4|digit(text[i+2])))
			i += 2
		} else {
			out = append(out, text[i])
		}
	}
	return string(out)
}

// Clean makes a host's account of a failure safe to show: no secret, printable ASCII, and short.
func (s *Secrets) Clean(account string) string {
	const maxLength = 500
	return s.clean(account, maxLength, false)
}

// Quote is Clean for a server's own words. It puts them in quotes, and also
// masks any long token, since a provider may echo a key in a form of its own.
func (s *Secrets) Quote(said string) string {
	const maxLength = 200
	return `"` + s.clean(said, maxLength, true) + `"`
}

// Quote is Secrets.Quote for words that cannot hold a URL's or a header's secrets.
func Quote(said string) string { return new(Secrets).Quote(said) }

func (s *Secrets) clean(text string, maxLength int, quoted bool) string {
	// The slack shows what a secret that straddles the cut is.
	const slack = 32
	text = text[:min(len(text), maxLength+slack)]
	secret := make([]bool, len(text))
	for _, part := range s.parts {
		markPart(secret, text, part)
	}
	if quoted {
		markTokens(secret, text)
	}
	var out []byte
	for i := range min(len(text), maxLength) {
		switch c := text[i]; {
		case secret[i] && i > 0 && secret[i-1]:
		case secret[i]:
			out = append(out, hidden...)
		case c < ' ' || c > '~':
			out = append(out, '?')
		case c == '"' && quoted:
			out = append(out, '\'')
		default:
			out = append(out, c)
		}
	}
	if len(text) > maxLength {
		out = append(out, "..."...)
	}
	return string(out)
}

// markPart marks a secret, and any telling piece of it, since a server may cut it at either end or escape some of it.
func markPart(secret []bool, text, part string) {
	const telling = 8
	size := min(len(part), telling)
	for at := 0; at+size <= len(text); at++ {
		for i := 0; i < size && strings.Contains(part, text[at:at+size]); i++ {
			secret[at+i] = true
		}
	}
}

func markTokens(secret []bool, text string) {
	const longestWord = 19
	length := 0
	for i := range len(text) {
		c := text[i]
		if length++; !isAlphanumeric(c) && strings.IndexByte("+/-_=%", c) < 0 {
			length = 0
		}
		for back := 0; length > longestWord && back <= longestWord; back++ {
			secret[i-back] = true
		}
	}
}
