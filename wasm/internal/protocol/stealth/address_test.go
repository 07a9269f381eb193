package stealth

import (
	"encoding/hex"
	"strings"
	"testing"

	"filippo.io/edwards25519"

	"github.com/stealthscan/stealthscan/internal/devnet"
	blanks "github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

const (
	spendingHex = "4d77debd116466ba98c2057f52760477bb6339ef603febd9c5a8dfd5246f3d75"
	viewingHex  = "3232b720751cc981e0fdb4363dda76693d75c4187b53c466e6920d17e1bb3fdb"
	addressText = "st:xlm:" + spendingHex + viewingHex
	seedHex     = "232664b8a64daad02a6a0bd851548c148252dc5cbe8774e5df68563eb45586a7"
)

var (
	secretKey = "S" + strings.Repeat("AB7", 18) + "C"
	account   = "G" + secretKey[1:]
	offCurve  = "02" + strings.Repeat("00", 31)
	identity  = "01" + strings.Repeat("00", 31)
	aboveP    = "f0" + strings.Repeat("ff", 30) + "7f"
)

// asPasted returns text as people and their programs leave it.
func asPasted(text string) []string {
	return []string{
		text, strings.ToUpper(text), "\ufeff" + text + "\r\n", " \t" + text + "\u00a0", "\u202a" + text + "\u202c",
		text[:3] + " " + text[3:40] + "\n  " + text[40:50] + "\u200b\u00ad" + text[50:],
	}
}

func checkError(t *testing.T, text string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("%q: got %v, want %q", text, err, want)
	}
	for i := 8; i+6 <= len(text); i++ {
		if strings.Contains(err.Error(), text[i:i+6]) {
			t.Fatalf("%q quotes its input", err)
		}
	}
}

func TestParseMetaAddress(t *testing.T) {
	for _, text := range append(asPasted(addressText), asPasted("st:xlm:0x"+spendingHex+viewingHex)...) {
		if address, err := ParseMetaAddress(text); address.String() != addressText {
			t.Errorf("%q: got %v, %v", text, address, err)
		}
	}
	for text, want := range map[string]string{
		" \n":                                "is empty",
		seedHex:                              "must start with st:xlm:",
		secretKey:                            "S… secret key",
		account:                              "G… account",
		"st:eth:0x" + spendingHex:            "another chain",
		addressText[:134]:                    "it has 127",
		addressText + "00":                   "it has 130",
		addressText[:11] + "…" + viewingHex:  "character 5 is not",
		"st:xlm:" + offCurve + viewingHex:    "mistake in its first half",
		"st:xlm:" + aboveP + viewingHex:      "mistake in its first half",
		"st:xlm:" + spendingHex + offCurve:   "mistake in its second half",
		"st:xlm:" + spendingHex + identity:   "mistake in its second half",
		"\x13t:xlm:" + spendingHex + seedHex: "must start with",
		"st:xlm:" + identity + viewingHex:    "mistake in its first half",
	} {
		_, err := ParseMetaAddress(text)
		checkError(t, text, err, want)
	}
}

// Each key is tried with every digit changed, which meets all eight cosets of the subgroup.
func TestMistypedKeysPassOnlyInThePrimeOrderSubgroup(t *testing.T) {
	one, _ := edwards25519.NewScalar().SetCanonicalBytes(append([]byte{1}, make([]byte, 31)...))
	orderLessOne := edwards25519.NewScalar().Negate(one)
	tried, passed := 0, 0
	for at := len(AddressPrefix); at < len(addressText); at++ {
		for _, digit := range strings.Replace("0123456789abcdef", addressText[at:at+1], "", 1) {
			typed := addressText[:at] + string(digit) + addressText[at+1:]
			keys, _ := hex.DecodeString(typed[len(AddressPrefix):])
			point, err := new(edwards25519.Point).SetBytes(keys[(at-len(AddressPrefix))/64*32:][:32])
			want := err == nil && new(edwards25519.Point).ScalarMult(orderLessOne, point).Equal(new(edwards25519.Point).Negate(point)) == 1
			if _, err := ParseMetaAddress(typed); (err == nil) != want {
				t.Fatalf("%s: %v", typed, err)
			}
			if tried++; want {
				passed++
			}
		}
	}
	if passed*100 < 4*tried || passed*100 > 8*tried {
		t.Errorf("%d of %d pass, where one in 16 should", passed, tried)
	}
}

func TestHoldsViewingKey(t *testing.T) {
	recipient := devnet.DemoRecipient(0)
	for name, want := range map[string]bool{"shop": false, viewingHex: false, recipient.ViewingKey: true, "key: 0x" + strings.ToUpper(recipient.ViewingKey) + "!": true} {
		if HoldsViewingKey(name, recipient.MetaAddress) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestSendRefusesAnInvalidAddress(t *testing.T) {
	if _, err := Send(MetaAddress{Viewing: [32]byte{1}}, new([32]byte)); err == nil {
		t.Error("sent to a viewing key of small order")
	}
}

func TestParseSeed(t *testing.T) {
	for _, text := range append(asPasted(seedHex), asPasted("0x"+seedHex)...) {
		if seed, err := ParseSeed([]byte(text)); hex.EncodeToString(seed[:]) != seedHex {
			t.Errorf("%q: got %x, %v", text, seed, err)
		}
	}
	for text, want := range map[string]string{
		"":                 "it has 0",
		seedHex[:63]:       "it has 63",
		seedHex + seedHex:  "it has 128",
		seedHex[:63] + "g": "character 64 is not",
		secretKey + "\n":   "S… secret key",
		account:            "G… account",
		addressText:        "looks like a meta-address",
	} {
		_, err := ParseSeed([]byte(text))
		checkError(t, text, err, want)
	}
}

func TestHexValueOfEveryByte(t *testing.T) {
	for c := range 256 {
		want, err := hex.DecodeString(string([]byte{'0', byte(c)}))
		if got, valid := hexValue(byte(c)); valid != (err == nil) || valid && got != want[0] {
			t.Errorf("%#x: got %d, %v", c, got, valid)
		}
	}
}

func FuzzParseMetaAddress(f *testing.F) {
	for _, text := range append(asPasted(addressText), secretKey, "st:xlm:0x") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseMetaAddress(text)
		plain := strings.Replace(strings.ToLower(blanks.Unpaste(text)), ":0x", ":", 1)
		if err == nil && (address.String() != plain || address.Validate() != nil) {
			t.Errorf("%q gave %v", text, address)
		}
	})
}

func FuzzParseSeed(f *testing.F) {
	for _, text := range append(asPasted(seedHex), secretKey, "0x") {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		seed, err := ParseSeed(text)
		want, wantErr := hex.DecodeString(strings.TrimPrefix(strings.ToLower(blanks.Unpaste(string(text))), "0x"))
		if valid := wantErr == nil && len(want) == 32; valid != (err == nil) || valid && seed != [32]byte(want) {
			t.Errorf("%q gave %x, %v", text, seed, err)
		}
	})
}
