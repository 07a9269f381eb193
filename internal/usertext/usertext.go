// Package usertext reads text as people save it and paste it.
package usertext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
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

// Read returns UTF-8 or UTF-16 input as UTF-8 with no byte-order mark. It stops at limit bytes.
func Read(input io.Reader, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(input, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	// Without a mark, UTF-16 shows by the zero half of its first character.
	switch wide := len(data) >= 2 && len(data)%2 == 0; {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), wide && data[0] != 0 && data[1] == 0:
		data, err = utf.UTF16(utf.LittleEndian, utf.UseBOM).NewDecoder().Bytes(data)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), wide && data[0] == 0 && data[1] != 0:
		data, err = utf.UTF16(utf.BigEndian, utf.UseBOM).NewDecoder().Bytes(data)
	}
	return strings.TrimLeft(string(data), "\ufeff"), err
}

// Plain drops the invisible characters that come with pasted text, and makes odd spaces ordinary.
func Plain(text string) string {
	return strings.Map(func(char rune) rune {
		const dosEndOfFile = 0x1a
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
	return strings.Trim(strings.Join(strings.Fields(Plain(text)), ""), "\"'`“”‘’")
}
