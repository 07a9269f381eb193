package console

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out every character that could move a terminal's cursor, start a line or reorder text.
func Printable(text string) string {
	var out strings.Builder
	for _, char := range text {
		if unicode.IsGraphic(char) {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		}
	}
	return out.String()
}
