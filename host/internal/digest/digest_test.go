package digest

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/devnet/closemeta"
)

// The rows themselves are tested through the index, in package host, and against Stellar's processor, in host/bench/lake.

func sampleLedger(format closemeta.Format) []byte {
	chain, _ := devnet.Generate(devnet.Spec{Ledgers: 1, Payments: 6})
	return format.Bytes(chain.Ledger(chain.Latest(), false))
}

func digestOf(passphrase string, ledger []byte) Digest {
	m := Borrow(passphrase)
	defer m.Return()
	d, _ := m.Make(7, ledger)
	d.rows = slices.Clone(d.rows)
	return d
}

func TestALedgerIsReadWholeOrNotAtAll(t *testing.T) {
	whole := sampleLedger(closemeta.Format{})
	want := digestOf(devnet.Passphrase, whole)
	for _, format := range []closemeta.Format{{MetaV3: true}, {Protocol: 30}, {Protocol: 31}} {
		if got := digestOf(devnet.Passphrase, sampleLedger(format)); !bytes.Equal(got.rows, want.rows) || len(got.rows) == 0 {
			t.Errorf("%+v gives other rows", format)
		}
	}
	for name, d := range map[string]Digest{
		"another network":             digestOf("another", whole),
		"no network":                  digestOf("", whole),
		"half of it":                  digestOf(devnet.Passphrase, whole[:len(whole)/2]),
		"an unknown transaction set":  digestOf(devnet.Passphrase, sampleLedger(closemeta.Format{Undecodable: true})),
		"a newer protocol's addition": digestOf(devnet.Passphrase, binary.BigEndian.AppendUint32(sampleLedger(closemeta.Format{Protocol: 31}), 1)),
	} {
		if !d.IsUndecodable {
			t.Errorf("%s is decoded", name)
		}
	}
}

func FuzzMake(f *testing.F) {
	f.Add(sampleLedger(closemeta.Format{}))
	f.Add(sampleLedger(closemeta.Format{MetaV3: true}))
	f.Fuzz(func(t *testing.T, ledger []byte) {
		d := digestOf(devnet.Passphrase, ledger)
		rows := d.Rows()
		for rows.Next() {
		}
		if !rows.OK() {
			t.Error("its digest cannot be read")
		}
	})
}
