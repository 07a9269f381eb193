package signing

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

func FuzzSignatureFrom(f *testing.F) {
	seed := sha256.Sum256([]byte("a test secret"))
	f.Add(strkey.MustEncode(strkey.VersionByteSeed, seed[:]))
	f.Add(hex.EncodeToString(devnet.DemoSignature(0)))
	f.Add("“AAAA==”")
	f.Fuzz(func(t *testing.T, input string) {
		if signature, _, err := signatureFrom(input, nil); (err == nil) != (len(signature) == 64) {
			t.Errorf("%d bytes, %v", len(signature), err)
		}
	})
}
