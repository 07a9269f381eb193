package text

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stellar/go-stellar-sdk/strkey"
)

func FuzzDecoders(f *testing.F) {
	for _, sample := range []string{
		"", "AAAADwAAAAhhbm5vdW5jZQ==", "AAAAAwAAAAE=", "+/+/", "A===", "====", "AA=A", "AAA", "00fFa9", "0g",
		"CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL", "CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWM",
		"GAXA6GFROSFYSAZ6FGTK53TJW2WE22NSPJD5AZTP7VGLWOVIZP6TYIQD",
	} {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, digits string) {
		if strings.ContainsAny(digits, "\r\n") { // the libraries skip these
			return
		}
		got, ok := AppendBase64Decoded(nil, []byte(digits))
		if want, err := base64.StdEncoding.DecodeString(digits); ok != (err == nil) || ok && !bytes.Equal(got, want) {
			t.Fatalf("base64 %q: %x, %v", digits, got, ok)
		}
		got = make([]byte, len(digits)/2)
		ok = DecodeHex(got, []byte(digits))
		if want, err := hex.DecodeString(digits); ok != (err == nil) || ok && (!bytes.Equal(got, want) || string(AppendHex(nil, got)) != strings.ToLower(digits)) {
			t.Fatalf("hex %q: %x, %v", digits, got, ok)
		}
		id, ok := DecodeStrkey(Contract, []byte(digits))
		if want, err := strkey.Decode(strkey.VersionByteContract, digits); ok != (err == nil && len(want) == 32) || ok && !bytes.Equal(id[:], want) {
			t.Fatalf("strkey %q: %x, %v", digits, id, ok)
		}
	})
}

func TestStrkeysAgreeWithTheSDK(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for version, size := range map[byte]int{Account: 32, Contract: 32, MuxedAccount: 40, ClaimableBalance: 33, LiquidityPool: 32} {
		for range 50 {
			payload := make([]byte, size)
			_, _ = random.Read(payload)
			if got, want := AppendStrkey(nil, version, payload), strkey.MustEncode(strkey.VersionByte(version), payload); string(got) != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestTimesAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		at := time.Unix(random.Int64N(lastTime>>random.IntN(9)), 0).UTC()
		zoned := at.Add(123 * time.Millisecond).In(time.FixedZone("", 1800*random.IntN(20))).Format(time.RFC3339Nano)
		parsed, ok := ParseTime([]byte(zoned))
		fromHTTP, okHTTP := ParseHTTPDate([]byte(at.Format(http.TimeFormat)))
		if Time(at.Unix()) != at.Format(time.RFC3339) || !ok || parsed != at.Unix() || !okHTTP || fromHTTP != at.Unix() {
			t.Fatal(at, Time(at.Unix()), parsed, fromHTTP)
		}
	}
}

// A time that passes is written into a match as it is, so it must be one that hosts can read.
func FuzzTimes(f *testing.F) {
	for _, sample := range []string{"2026-01-01T00:08:20Z", "2026-02-29T00:00:00Z", "2026-01-01T24:00:00Z", "2026-01-01T00:08:20.5-07:00", "Fri, 25 Dec 2026 08:00:00 GMT"} {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, stamp string) {
		ParseHTTPDate([]byte(stamp))
		got, ok := ParseTime([]byte(stamp))
		want, err := time.Parse(time.RFC3339, stamp)
		if ok && (err == nil && got != want.Unix() || err != nil && len(stamp) == TimeLength) {
			t.Fatal(stamp, got, err)
		}
	})
}
