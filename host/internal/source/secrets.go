package source

import (
	"net/url"
	"slices"
	"strings"
)

const mask = "***"

// Secrets is the parts of URLs and headers that may be API keys. The zero value has none.
type Secrets struct{ parts []string }

// Add takes in an endpoint's secrets, and returns a name for it that holds none.
func (s *Secrets) Add(endpoint *Endpoint) (label string) {
	// Some providers put the key in the host name, where a long label gives it away.
	const longLabel = 24
	at := endpoint.URL
	labels := strings.Split(at.Host, ".")
	for i, part := range labels {
		if len(part) >= longLabel {
			s.add(part)
			labels[i] = mask
		}
	}
	password, _ := at.User.Password()
	s.add(at.User.Username(), password)
	for _, tail := range []string{at.Path, at.EscapedPath(), at.RawQuery, unescaped(at.RawQuery)} {
		s.add(strings.FieldsFunc(tail, func(c rune) bool { return strings.ContainsRune("/&=", c) })...)
	}
	for _, values := range endpoint.Header {
		for _, value := range values {
			s.add(strings.Fields(value)...)
		}
	}
	return at.Scheme + "://" + strings.Join(labels, ".")
}

func unescaped(query string) string {
	plain, _ := url.QueryUnescape(query)
	return plain
}

func (s *Secrets) add(parts ...string) {
	// Shorter ones, such as "rpc" and "v1", are no keys and would garble words.
	const shortest = 5
	s.parts = slices.DeleteFunc(append(s.parts, parts...), func(part string) bool { return len(part) < shortest })
	slices.SortStableFunc(s.parts, func(a, b string) int { return len(b) - len(a) })
}

// Redact masks the secrets in text that is not ours.
func (s *Secrets) Redact(text string) string {
	for _, part := range s.parts {
		text = strings.ReplaceAll(text, part, mask)
	}
	return text
}

// RedactQuoted masks them in a message from the core, which puts a server's
// words in double quotes. The rest is ours, and may share a word with a URL's path.
func (s *Secrets) RedactQuoted(message string) string {
	pieces := strings.Split(message, `"`)
	for i := 1; i < len(pieces); i += 2 {
		pieces[i] = s.Redact(pieces[i])
	}
	return strings.Join(pieces, `"`)
}
