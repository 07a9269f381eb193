package funds

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"
)

var issuer = strkey.MustEncode(strkey.VersionByteAccountID, make([]byte, 32))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sdkEntry returns an entry and its key as go-stellar-sdk writes them.
func sdkEntry(address, asset string, stroops int64) (key string, entry []byte) {
	owner := xdr.MustAddress(address)
	data := xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeAccount, Account: &xdr.AccountEntry{AccountId: owner, Balance: xdr.Int64(stroops), SeqNum: 7, HomeDomain: "example"}}
	if code, by, issued := strings.Cut(asset, ":"); issued {
		line := xdr.TrustLineEntry{AccountId: owner, Asset: xdr.MustNewCreditAsset(code, by).ToTrustLineAsset(), Balance: xdr.Int64(stroops), Limit: 9}
		data = xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeTrustline, TrustLine: &line}
	}
	return string(must(must(data.LedgerKey()).MarshalBinary())), must(data.MarshalBinary())
}

func TestKeysAndAmountsAreTheSDKs(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for i := range 2000 {
		var account [32]byte
		_, _ = random.Read(account[:])
		name := "native"
		if length := i % 13; length > 0 {
			name = "aZ09USDCyXLM"[:length] + ":" + issuer
		}
		stroops := []int64{0, 1, 9_999_999, 10_000_000, 1<<53 + 1, math.MaxInt64, int64(random.Uint64() >> (1 + i%63))}[i%7]
		key, entry := sdkEntry(strkey.MustEncode(strkey.VersionByteAccountID, account[:]), name, stroops)
		asset, ok := ParseAsset(name)
		if !ok || asset.keyFor(&account) != key {
			t.Fatalf("the key for %s is %x, and the SDK's %x", name, asset.keyFor(&account), key)
		}
		if got, ok := amountIn(entry, key); !ok || got != amount.StringFromInt64(stroops) {
			t.Fatalf("%d stroops of %s read as %q", stroops, name, got)
		}
	}
}

func TestParseAsset(t *testing.T) {
	for pasted, want := range map[string]string{
		"XLM": "native", " USDC:" + issuer + "\r\n": "USDC:" + issuer, "XLM:" + issuer: "XLM:" + issuer,
		"USDC": "", ":" + issuer: "", "THIRTEENCHARS:" + issuer: "", "US-D:" + issuer: "", "US[:" + issuer: "", "USDC:" + issuer[:55] + "A": "",
	} {
		if asset, ok := ParseAsset(pasted); ok != (want != "") || ok && asset.Name != want {
			t.Errorf("%q reads as %q, %t", pasted, asset.Name, ok)
		}
	}
}

// Whatever the SDK reads as the key's entry has the same amount here, and nothing else that it reads has any.
func FuzzAmountIn(f *testing.F) {
	names := []string{"native", "USDC:" + issuer, "LONGERCODE:" + issuer}
	for i, name := range names {
		_, entry := sdkEntry(issuer, name, 125_000_000)
		f.Add(uint8(i), entry)
	}
	f.Fuzz(func(t *testing.T, which uint8, entry []byte) {
		key, _ := sdkEntry(issuer, names[int(which)%len(names)], 0)
		got, ok := amountIn(entry, key)
		var data xdr.LedgerEntryData
		if xdr.SafeUnmarshal(entry, &data) != nil {
			return
		}
		stroops := xdr.Int64(-1)
		if own, err := data.LedgerKey(); err == nil && string(must(own.MarshalBinary())) == key && data.Account != nil {
			stroops = data.Account.Balance
		} else if err == nil && string(must(own.MarshalBinary())) == key {
			stroops = data.TrustLine.Balance
		}
		if ok != (stroops >= 0) || ok && got != amount.String(stroops) {
			t.Errorf("read %q, %t, and the SDK %d", got, ok, stroops)
		}
	})
}

func FuzzParseAsset(f *testing.F) {
	f.Add("USDC:" + issuer)
	f.Fuzz(func(t *testing.T, pasted string) {
		if asset, ok := ParseAsset(pasted); ok {
			if key, _ := sdkEntry(issuer, asset.Name, 0); key != asset.keyFor(&[32]byte{}) {
				t.Errorf("%q has another key than the SDK's", pasted)
			}
		}
	})
}
