// Package typed hides secrets that a user typed in the wrong place, such as a key
// given as a path. It is apart from package mask, since the module has no room for regexp.
package typed

import (
	"regexp"
	"strings"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/internal/mask"
)

const hidden = "[hidden]"

var (
	// signatureInBase64 matches 64 bytes in either alphabet of base64.
	signatureInBase64 = regexp.MustCompile(`[A-Za-z0-9+/_-]{86}==`)
	// longWord matches S… secrets and keys in hex, but also public addresses.
	longWord = regexp.MustCompile(`(st:xlm:)?[A-Za-z0-9]{48,}`)
	// urlParts matches a URL without the punctuation that follows it. Its groups are the scheme and the host.
	urlParts = regexp.MustCompile(`(?i)([a-z][a-z0-9+.-]*://)(?:\S*@)?([^/?#\s]*)(?:[/?#]\S*[^\s:.,])?`)
)

// HideKeys removes whatever could be a key or a signature. Whole public addresses stay.
func HideKeys(text string) string {
	text = signatureInBase64.ReplaceAllString(text, hidden)
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		if isPublicAddress(word) {
			return word
		}
		return hidden
	})
}

func isPublicAddress(word string) bool {
	const (
		metaAddressPrefix = "st:xlm:"
		metaAddressLength = len(metaAddressPrefix) + 128
	)
	isMetaAddress := len(word) == metaAddressLength && strings.HasPrefix(word, metaAddressPrefix)
	return isMetaAddress || strkey.IsValidContractAddress(word) || strkey.IsValidEd25519PublicKey(word)
}

// HideURLs cuts every URL down to the name that a scan would give it.
func HideURLs(text string) string {
	return urlParts.ReplaceAllStringFunc(text, func(url string) string {
		schemeAndHost := urlParts.ReplaceAllString(url, "$1$2")
		// The host's name can hold a key too.
		var secrets mask.Secrets
		return secrets.AddURL(schemeAndHost)
	})
}
