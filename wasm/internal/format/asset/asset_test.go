package asset

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/wasm/internal/format/asset/assettest"
)

var issuer = assettest.Issuer

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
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
		key, entry := assettest.Entry(strkey.MustEncode(strkey.VersionByteAccountID, account[:]), name, stroops)
		asset, ok := Parse(name)
		if !ok || asset.KeyFor(&account) != key {
			t.Fatalf("the key for %s is %x, and the SDK's %x", name, asset.KeyFor(&account), key)
		}
		if got, ok := AmountIn(entry, key); !ok || got != amount.StringFromInt64(stroops) {
			t.Fatalf("%d stroops of %s read as %q", stroops, name, got)
		}
	}
}

func TestParse(t *testing.T) {
	for pasted, want := range map[string]string{
		"XLM": "native", " USDC:" + issuer + "\r\n": "USDC:" + issuer, "XLM:" + issuer: "XLM:" + issuer,
		"USDC": "", ":" + issuer: "", "THIRTEENCHARS:" + issuer: "", "US-D:" + issuer: "", "US[:" + issuer: "", "USDC:" + issuer[:55] + "A": "",
	} {
		if asset, ok := Parse(pasted); ok != (want != "") || ok && asset.Name != want {
			t.Errorf("%q reads as %q, %t", pasted, asset.Name, ok)
		}
	}
}

// Whatever the SDK reads as the key's entry has the same amount here, and nothing else that it reads has any.
func FuzzAmountIn(f *testing.F) {
	names := []string{"native", "USDC:" + issuer, "LONGERCODE:" + issuer}
	for i, name := range names {
		_, entry := assettest.Entry(issuer, name, 125_000_000)
		f.Add(uint8(i), entry)
	}
	f.Fuzz(func(t *testing.T, which uint8, entry []byte) {
		key, _ := assettest.Entry(issuer, names[int(which)%len(names)], 0)
		got, ok := AmountIn(entry, key)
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

func FuzzParse(f *testing.F) {
	f.Add("USDC:" + issuer)
	f.Fuzz(func(t *testing.T, pasted string) {
		if asset, ok := Parse(pasted); ok {
			if key, _ := assettest.Entry(issuer, asset.Name, 0); key != asset.KeyFor(&[32]byte{}) {
				t.Errorf("%q has another key than the SDK's", pasted)
			}
		}
	})
}
