// Package usertext reads text as people save it and paste it.
package usertext

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\ufeff"
	dosEndOfFile  = 0x1a
	quotes        = "\"'`“”‘’"
)

// ReadFile is Read for a path. Its errors leave the path for the caller to give.
func ReadFile(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", WithoutPath(err)
	}
	defer file.Close()
	text, err := Read(file, limit)
	return text, WithoutPath(err)
}

// WithoutPath reduces a file system error to its cause.
func WithoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// Read returns UTF-8 or UTF-16 input as UTF-8 with no byte-order mark. It refuses input of more than limit bytes.
func Read(input io.Reader, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(input, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	data, _, err = transform.Bytes(utf.BOMOverride(transform.Nop), data)
	// UTF-16 with no mark has not been decoded. If it is all ASCII, dropping its zero bytes does that.
	text := strings.ReplaceAll(string(data), "\x00", "")
	// A file that has been converted twice can have a second mark.
	return strings.TrimLeft(text, byteOrderMark), err
}

// Plain drops the invisible characters that come with pasted text, and makes odd spaces ordinary.
func Plain(text string) string {
	return strings.Map(func(char rune) rune {
		switch {
		case unicode.Is(unicode.Cf, char), char == dosEndOfFile:
			return -1
		case unicode.Is(unicode.Zs, char):
			return ' '
		}
		return char
	}, text)
}

// Word returns a pasted value without its spaces, line breaks and surrounding quotes.
func Word(text string) string {
	pieces := strings.Fields(Plain(text))
	return strings.Trim(strings.Join(pieces, ""), quotes)
}
