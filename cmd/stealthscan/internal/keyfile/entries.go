package keyfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/usertext"
)

const (
	maxDepth = 8
	// maxRepairedSize keeps a refusal quick: nobody edits a larger file by hand.
	maxRepairedSize = 1 << 20
	expectedForm    = `a key file is {"metaAddress": "st:xlm:…", "viewingKey": "…"}, or a list of those`
)

// entry is a JSON object, by folded field name.
type entry map[string]any

var nameSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// foldName makes viewingKey, ViewingKey and viewing_key one name.
func foldName(name string) string { return strings.ToLower(nameSeparators.Replace(name)) }

// Each pattern also matches a string, as its first group, so that nothing inside one is touched.
const jsonString = `("(?:[^"\\\n]|\\.)*")`

var (
	comment       = regexp.MustCompile(jsonString + "|(?://|#|```)[^\r\n]*")
	trailingComma = regexp.MustCompile(jsonString + `|,(\s*[}\]])`)
	errSyntax     = errors.New("not valid JSON (check its commas, and that its quotes are straight double ones): " + expectedForm)
)

// readEntries returns the objects of a file: one, a list, or several of those in a row, as cat joins files.
// It forgives what hand editing leaves: line comments, trailing commas and a Markdown fence.
func readEntries(text string) ([]entry, error) {
	text = usertext.Plain(text)
	entries, err := readStrictly(text)
	if errors.Is(err, errSyntax) && len(text) <= maxRepairedSize {
		return readStrictly(trailingComma.ReplaceAllString(comment.ReplaceAllString(text, "$1"), "$1$2"))
	}
	return entries, err
}

func readStrictly(text string) ([]entry, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var entries []entry
	for strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		value, err := readValue(decoder, 1)
		if err != nil {
			line := 1 + strings.Count(text[:decoder.InputOffset()], "\n")
			return nil, fmt.Errorf("line %d: %w", line, withoutContent(err))
		}
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		for _, item := range items {
			object, ok := item.(entry)
			if !ok {
				return nil, errors.New(expectedForm)
			}
			entries = append(entries, object)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("it holds no key: make one with 'stealthscan keys'")
	}
	return entries, nil
}

// withoutContent replaces the decoder's messages, which quote the file.
func withoutContent(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON is cut short")
	case errors.As(err, new(*json.SyntaxError)):
		return errSyntax
	}
	return err
}

// readValue decodes by token, since json.Unmarshal has no limit on depth to set, and lets a repeated field hide a key.
func readValue(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	opening, nested := token.(json.Delim)
	if err != nil || !nested {
		return token, err
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("it nests deeper than the limit of %d levels", maxDepth)
	}
	object, list := entry{}, []any{}
	for decoder.More() {
		if opening == '{' {
			err = readField(decoder, object, depth)
		} else {
			var item any
			item, err = readValue(decoder, depth+1)
			list = append(list, item)
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err = decoder.Token(); opening == '{' {
		return object, err
	}
	return list, err
}

func readField(decoder *json.Decoder, object entry, depth int) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	value, err := readValue(decoder, depth+1)
	if err != nil {
		return err
	}
	name := foldName(fmt.Sprint(token))
	if earlier, repeated := object[name]; repeated && !reflect.DeepEqual(earlier, value) {
		return errors.New("a field is given twice, with different values: list several keys as [{…}, {…}]")
	}
	object[name] = value
	return nil
}
