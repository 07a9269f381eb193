package console

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/stellar/go-stellar-sdk/strkey"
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

var (
	signatureInBase64 = regexp.MustCompile(`[A-Za-z0-9+/_-]{86}==`)
	longWord          = regexp.MustCompile(`(st:xlm:)?[A-Za-z0-9]{48,}`)
	urlParts          = regexp.MustCompile(`(?i)([a-z][a-z0-9+.-]*://)(?:\S*@)?([^/?#\s]*)(?:[/?#]\S*[^\s:.,])?`)
)

// HideKeys removes whatever could be a key or a signature. Whole public addresses stay.
func HideKeys(text string) string {
	const hidden, metaAddressLength = "[hidden]", len("st:xlm:") + 128
	return longWord.ReplaceAllStringFunc(signatureInBase64.ReplaceAllString(text, hidden), func(word string) string {
		if strkey.IsValidContractAddress(word) || strkey.IsValidEd25519PublicKey(word) ||
			len(word) == metaAddressLength && strings.HasPrefix(word, "st:xlm:") {
			return word
		}
		return hidden
	})
}

// HideURLs cuts every URL down to its scheme and host.
func HideURLs(text string) string { return urlParts.ReplaceAllString(text, "$1$2") }
