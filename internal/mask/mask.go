// Package mask keeps API keys and control characters out of messages. The core uses
// it on all that a server or a host says, so every host hides the same things.
//
// This package is compiled into the module. It handles bytes itself, since net/url, regexp and Unicode's tables are too large.
package mask

import "strings"

const hidden = "***"

// Secrets is the parts of URLs and headers that may be API keys. The zero value has none.
type Secrets struct {
	// parts holds each secret in every spelling that a server might echo. None is shorter than shortestSecret.
	parts []string
}

// shortestSecret leaves out words such as "rpc" and "v1", which are no keys, and would garble a message if they were hidden.
const shortestSecret = 4

// AddURL takes in a URL's secrets, and returns a name for it that holds none.
func (s *Secrets) AddURL(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	pathAt := 0
	for pathAt < len(rest) && !isOneOf(rest[pathAt], "/?#") {
		pathAt++
	}
	hostAt := strings.LastIndexByte(rest[:pathAt], '@') + 1
	userAndPassword := rest[:hostAt]
	hostAndPort := rest[hostAt:pathAt]
	pathAndQuery := rest[pathAt:]

	s.addWords(userAndPassword)
	s.addWords(pathAndQuery)
	return scheme + "://" + s.addHost(hostAndPort)
}

// addHost takes in the secrets of a host's name, and returns the name with those hidden.
// Some providers put the key between two of its dots, where only its length gives it away.
func (s *Secrets) addHost(hostAndPort string) string {
	const shortestKey = 24
	shown := ""
	rest := hostAndPort
	for {
		part, after, more := strings.Cut(rest, ".")
		label, _, _ := strings.Cut(part, ":")
		if len(label) >= shortestKey {
			s.addWord(label)
			port := part[len(label):]
			part = hidden + port
		}
		shown += part
		if !more {
			return shown
		}
		shown += "."
		rest = after
	}
}

// Add takes in a header's value. A key that is all short words between separators is taken whole.
func (s *Secrets) Add(value string) {
	before := len(s.parts)
	s.addWords(value)
	if len(s.parts) == before {
		s.addWord(value)
	}
}

// addWords takes in each word of a value: as written, with its escapes undone, and escaped.
func (s *Secrets) addWords(value string) {
	const separators = "/?#&=;,:@+ \t"
	for _, spelling := range [...]string{value, unescape(value)} {
		start := 0
		for i := 0; i <= len(spelling); i++ {
			if i == len(spelling) || isOneOf(spelling[i], separators) {
				s.addWord(spelling[start:i])
				start = i + 1
			}
		}
	}
}

func (s *Secrets) addWord(word string) {
	if len(word) >= shortestSecret {
		s.parts = append(s.parts, word, escape(word))
	}
}

// Clean makes a host's account of a failure safe to show: no secret, printable ASCII, and short.
func (s *Secrets) Clean(account string) string {
	const maxLength = 500
	return s.clean(account, maxLength, fromHost)
}

// Quote is Clean for a server's own words. It puts them in quotes, and also
// masks any long token, since a provider may echo a key in a form of its own.
func (s *Secrets) Quote(said string) string {
	const maxLength = 200
	return `"` + s.clean(said, maxLength, fromServer) + `"`
}

// Quote is Secrets.Quote for words that cannot hold a URL's or a header's secrets.
func Quote(said string) string { return new(Secrets).Quote(said) }

// origin is whose words a text is.
type origin int

const (
	fromHost origin = iota
	fromServer
)

// clean keeps at most maxLength bytes of a text, and shows each run of secret bytes as one mask.
func (s *Secrets) clean(text string, maxLength int, from origin) string {
	// A secret may straddle the cut. The search goes a little past the cut, so that it still knows the secret's start.
	const slack = 32
	text = text[:min(len(text), maxLength+slack)]
	secret := make([]bool, len(text))
	for _, part := range s.parts {
		markPart(secret, text, part)
	}
	if from == fromServer {
		markTokens(secret, text)
	}
	var out []byte
	for i := range min(len(text), maxLength) {
		c := text[i]
		switch {
		case secret[i]:
			startsRun := i == 0 || !secret[i-1]
			if startsRun {
				out = append(out, hidden...)
			}
		case c < ' ' || c > '~':
			out = append(out, '?')
		case c == '"' && from == fromServer:
			// A server must not be able to end the quotes that its words are put in.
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

// markPart sets secret[i] wherever text holds a part, or a piece of it that is long enough to tell.
// Pieces count because a server may cut a secret at either end, or escape some of it.
func markPart(secret []bool, text, part string) {
	const tellingLength = 8
	size := min(len(part), tellingLength)
	for at := 0; at+size <= len(text); at++ {
		if strings.Contains(part, text[at:at+size]) {
			markAll(secret[at : at+size])
		}
	}
}

// markTokens sets secret[i] throughout each run of a token's characters that is too long to be a word.
func markTokens(secret []bool, text string) {
	const shortestToken = 20
	runLength := 0
	for i := range len(text) {
		if isAlphanumeric(text[i]) || isOneOf(text[i], "+/-_=%") {
			runLength++
		} else {
			runLength = 0
		}
		if runLength >= shortestToken {
			markAll(secret[i+1-shortestToken : i+1])
		}
	}
}

func markAll(secret []bool) {
	for i := range secret {
		secret[i] = true
	}
}
