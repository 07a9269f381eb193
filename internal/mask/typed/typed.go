// Package typed hides secrets that a user typed in the wrong place, such as a key
// given as a path. It is apart from package mask, since the module has no room for regexp.
package typed

import (
	"regexp"
	"strings"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/internal/mask"
)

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

// HideURLs cuts every URL down to the name that a scan would give it.
func HideURLs(text string) string {
	return urlParts.ReplaceAllStringFunc(text, func(url string) string {
		return new(mask.Secrets).AddURL(urlParts.ReplaceAllString(url, "$1$2"))
	})
}
