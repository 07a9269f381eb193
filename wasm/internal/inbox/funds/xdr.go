package funds

import (
	"encoding/binary"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// The discriminants of XDR unions.
const (
	accountEntry, trustlineEntry = "\x00\x00\x00\x00", "\x00\x00\x00\x01"
	ed25519Key                   = "\x00\x00\x00\x00"
	shortCode, longCode          = "\x00\x00\x00\x01", "\x00\x00\x00\x02"
)

// Asset is one that an account may hold.
type Asset struct {
	// Name is "native", or CODE:ISSUER.
	Name string
	// xdr is the TrustLineAsset of an issued one.
	xdr string
}

// Native is XLM.
var Native = Asset{Name: "native"}

// ParseAsset reads an asset's name, as pasted.
func ParseAsset(pasted string) (_ Asset, ok bool) {
	name := text.Unpaste(pasted)
	if name == Native.Name || name == "XLM" {
		return Native, true
	}
	code, issuer, _ := strings.Cut(name, ":")
	key, ok := text.DecodeStrkey(text.Account, []byte(issuer))
	for _, c := range []byte(code) {
		ok = ok && (c-'0' < 10 || c|0x20-'a' < 26)
	}
	kind, padded := shortCode, make([]byte, 4)
	if len(code) > len(padded) {
		kind, padded = longCode, make([]byte, 12)
	}
	fits := copy(padded, code) == len(code)
	return Asset{Name: name, xdr: kind + string(padded) + ed25519Key + string(key[:])}, ok && fits && code != ""
}

// keyFor returns the LedgerKey of the entry in which an account holds the asset.
func (a Asset) keyFor(account *[32]byte) string {
	if a == Native {
		return accountEntry + ed25519Key + string(account[:])
	}
	return trustlineEntry + ed25519Key + string(account[:]) + a.xdr
}

// amountIn reads the balance in the LedgerEntryData of an account or a trustline, as exact decimal text.
// Both kinds begin with the bytes of their key, and the balance comes next.
func amountIn(entry []byte, key string) (amount string, ok bool) {
	const stroopsInOne, decimals = 10_000_000, 7
	if len(entry) < len(key)+8 || string(entry[:len(key)]) != key {
		return "", false
	}
	stroops := int64(binary.BigEndian.Uint64(entry[len(key):]))
	if stroops < 0 {
		return "", false
	}
	return text.Int(stroops/stroopsInOne) + "." + string(text.AppendPadded(nil, uint64(stroops%stroopsInOne), decimals)), true
}
