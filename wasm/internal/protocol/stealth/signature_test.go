package stealth

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestParseSignatureAgreesWithTheLibraries(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for range 200 {
		var want [64]byte
		_, _ = random.Read(want[:])
		forms := append(asPasted("0x"+hex.EncodeToString(want[:])), hex.EncodeToString(want[:]))
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
			text := encoding.EncodeToString(want[:])
			forms = append(forms, text, text[:76]+"\r\n"+text[76:])
		}
		for _, text := range forms {
			if got, err := ParseSignature([]byte(text)); got != want {
				t.Fatalf("%q: got %x, %v", text, got, err)
			}
		}
	}
}

func TestParseSignatureRefuses(t *testing.T) {
	twice := seedHex + seedHex
	for _, text := range []string{"", seedHex, twice[:127], twice[:86], "0x" + twice[:84], twice[:127] + "g", strings.Repeat("Z", 85) + "!==", strings.Repeat("Z", 88)} {
		_, err := ParseSignature([]byte(text))
		checkError(t, text, err, "must be 64 bytes")
	}
}
