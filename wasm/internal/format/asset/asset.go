// Package asset names Stellar's assets, and reads how much of one a ledger entry holds.
package asset

import (
	"encoding/binary"
	"strings"

	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// The discriminants of XDR unions.
const (
	accountEntry   = "\x00\x00\x00\x00"
	trustlineEntry = "\x00\x00\x00\x01"
	ed25519Key     = "\x00\x00\x00\x00"
	shortCode      = "\x00\x00\x00\x01"
	longCode       = "\x00\x00\x00\x02"
)

// The sizes to which XDR pads an asset's code.
const (
	shortCodeSize = 4
	longCodeSize  = 12
)

// Asset is one that an account may hold.
type Asset struct {
	// Name is "native", or CODE:ISSUER.
	Name string
	// xdr is the TrustLineAsset of an issued asset.
	xdr string
}

// Native is XLM.
var Native = Asset{Name: "native"}

// Parse reads an asset's name, as pasted.
func Parse(pasted string) (_ Asset, ok bool) {
	name := text.Unpaste(pasted)
	if name == Native.Name || name == "XLM" {
		return Native, true
	}
	code, issuer, _ := strings.Cut(name, ":")
	key, ok := text.DecodeStrkey(text.Account, []byte(issuer))
	if !ok || !isCode(code) {
		return Asset{}, false
	}
	kind := shortCode
	padded := make([]byte, shortCodeSize)
	if len(code) > shortCodeSize {
		kind = longCode
		padded = make([]byte, longCodeSize)
	}
	copy(padded, code)
	return Asset{Name: name, xdr: kind + string(padded) + ed25519Key + string(key[:])}, true
}

// NameOf returns the name of an asset in an index of transfers.
func NameOf(a *transferformat.Asset) string {
	if a.IsNative() {
		return Native.Name
	}
	return string(a.Code[:a.CodeLength()]) + ":" + string(text.AppendStrkey(nil, text.Account, a.Issuer[:]))
}

func isCode(code string) bool {
	for _, c := range []byte(code) {
		isDigit := '0' <= c && c <= '9'
		isLetter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !isDigit && !isLetter {
			return false
		}
	}
	return code != "" && len(code) <= longCodeSize
}

// KeyFor returns the LedgerKey of the entry in which an account holds the asset.
func (a Asset) KeyFor(account *[32]byte) string {
	if a == Native {
		return accountEntry + ed25519Key + string(account[:])
	}
	return trustlineEntry + ed25519Key + string(account[:]) + a.xdr
}

// AmountIn reads the balance in the LedgerEntryData of an account or a trustline, as exact decimal text.
// Both kinds begin with the bytes of their key, and the balance comes next.
func AmountIn(entry []byte, key string) (amount string, ok bool) {
	if len(entry) < len(key)+8 || string(entry[:len(key)]) != key {
		return "", false
	}
	stroops := int64(binary.BigEndian.Uint64(entry[len(key):]))
	if stroops < 0 {
		return "", false
	}
	return Amount(stroops), true
}

// Amount returns stroops, which are not negative, as exact decimal text.
func Amount(stroops int64) string {
	const (
		stroopsInOne = 10_000_000
		decimals     = 7
	)
	fraction := text.AppendPadded(nil, uint64(stroops%stroopsInOne), decimals)
	return text.Int(stroops/stroopsInOne) + "." + string(fraction)
}

// FlagsIn reads what the issuer has done, or can do, to a trustline whose amount could be read. The flags follow its balance and its limit.
func FlagsIn(entry []byte, key string) (isFrozen, isRevocable, ok bool) {
	const (
		flagsAfterKey = 8 + 8
		authorized    = 1
		clawback      = 4
	)
	if len(entry) < len(key)+flagsAfterKey+4 {
		return false, false, false
	}
	flags := binary.BigEndian.Uint32(entry[len(key)+flagsAfterKey:])
	return flags&authorized == 0, flags&clawback != 0, true
}
