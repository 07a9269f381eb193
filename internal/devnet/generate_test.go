package devnet

import (
	"bytes"
	"encoding/hex"
	"math"
	"reflect"
	"slices"
	"testing"

	"filippo.io/edwards25519"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/shareddata"
)

func allEvents(chain *Chain) []Event { return slices.Collect(chain.Events(0, math.MaxUint32)) }

func TestPaymentsAgreeWithTheWraithSDK(t *testing.T) {
	var vectors struct {
		Keys  []struct{ Signature, ViewingKey, MetaAddress string }
		Sends []struct {
			Recipient                                      int
			EphemeralSeed, EphemeralPubKey, StealthAddress string
			PublicTag, LegacyTag                           byte
		}
	}
	shareddata.JSON(t, "vectors.json", &vectors)
	for _, send := range vectors.Sends {
		key := vectors.Keys[send.Recipient]
		to := RecipientOf(must(hex.DecodeString(key.Signature)))
		if to != (Recipient{key.MetaAddress, key.ViewingKey}) {
			t.Fatalf("recipient %d is %v", send.Recipient, to)
		}
		seed := [32]byte(must(hex.DecodeString(send.EphemeralSeed)))
		public, legacy := LatestSender.PayWithSeed(to, seed), LegacySender.PayWithSeed(to, seed)
		if public.StealthAddress() != send.StealthAddress || hex.EncodeToString(public.EphemeralPubKey[:]) != send.EphemeralPubKey ||
			public.Metadata[0] != send.PublicTag || legacy.Metadata[0] != send.LegacyTag {
			t.Errorf("got %v and %v, want %v", public, legacy, send)
		}
	}
}

func TestValuesAgreeWithStellarsEncoder(t *testing.T) {
	key := [32]byte{1, 2, 3}
	account := xdr.AccountId{Ed25519: (*xdr.Uint256)(&key)}
	for size := range 9 {
		data := bytes.Repeat([]byte("a"), size)
		items := &xdr.ScVec{
			must(xdr.NewScVal(xdr.ScValTypeScvU32, xdr.Uint32(size))),
			must(xdr.NewScVal(xdr.ScValTypeScvSymbol, xdr.ScSymbol(data))),
			must(xdr.NewScVal(xdr.ScValTypeScvBytes, xdr.ScBytes(data))),
			must(xdr.NewScVal(xdr.ScValTypeScvAddress, xdr.ScAddress{AccountId: &account})),
			must(xdr.NewScVal(xdr.ScValTypeScvAddress, xdr.ScAddress{Type: xdr.ScAddressTypeScAddressTypeContract, ContractId: (*xdr.ContractId)(&key)})),
		}
		want := must(must(xdr.NewScVal(xdr.ScValTypeScvVec, items)).MarshalBinary())
		if got := Vec(U32(uint32(size)), Symbol(string(data)), Bytes(data), Account(key), ContractAddress(key)); !bytes.Equal(got, want) {
			t.Errorf("got %x, want %x", got, want)
		}
	}
}

func TestDecoyKeysAreRealPoints(t *testing.T) {
	series := newPointSeries([32]byte{1}, [32]byte{2})
	want := new(edwards25519.Point).Set(series.current)
	for range 300 {
		if got := series.next(); !bytes.Equal(got[:], want.Add(want, series.step).Bytes()) {
			t.Fatalf("got %x, want %x", got, want.Bytes())
		}
	}
}

func TestGenerate(t *testing.T) {
	spec := Spec{Seed: 7, Announcements: 500, Payments: 20, Scheme1Share: 0.5, Recipients: DemoRecipients(2)}
	chain, payments := Generate(spec)
	events := allEvents(chain)
	if len(events) != 500 || len(payments) != 20 || chain.Latest()-chain.Oldest()+1 != Week {
		t.Fatalf("%d events and %d payments in ledgers %d to %d", len(events), len(payments), chain.Oldest(), chain.Latest())
	}
	if payments[0].Ledger != chain.Oldest() || payments[19].Ledger != chain.Latest() {
		t.Error("the ends of the chain hold no payment")
	}
	for _, payment := range payments {
		at := slices.IndexFunc(events, func(e Event) bool { return e.ID() == payment.ID })
		if at < 0 || !bytes.Contains(events[at].Value, must(hex.DecodeString(payment.EphemeralPubKey))) {
			t.Errorf("the chain lacks %v", payment)
		}
	}
	for _, sender := range Senders {
		if !slices.ContainsFunc(payments, func(p Payment) bool { return p.Sender == sender }) {
			t.Errorf("no payment from %+v", sender)
		}
	}
	if again, _ := Generate(spec); !reflect.DeepEqual(allEvents(again), events) {
		t.Error("the same seed gave another chain")
	}
}

func TestGenerateWithNoRoomForDecoys(t *testing.T) {
	for payments := range 12 {
		if _, planted := Generate(Spec{Ledgers: 1, Payments: payments}); len(planted) != payments {
			t.Errorf("planted %d of %d", len(planted), payments)
		}
	}
}

func TestTheChainMoves(t *testing.T) {
	generator := NewGenerator(Spec{Config: Config{Oldest: 10, Retention: 5}, Ledgers: 5, Announcements: 5})
	chain := generator.Chain
	chain.Add(LatestSender.Pay(DemoRecipient(0), 0).At(Position{Ledger: 16, Tx: 1}))
	paid := generator.CloseLedger(3, 1)
	if len(paid) != 1 || paid[0].Ledger != 15 || chain.Oldest() != 11 || len(allEvents(chain)) != 7 {
		t.Errorf("payments %v, oldest %d, %d events", paid, chain.Oldest(), len(allEvents(chain)))
	}
	chain.Advance(1)
	chain.DropBefore(99)
	if events := allEvents(chain); len(events) != 1 || chain.Oldest() != 16 {
		t.Errorf("oldest %d, events %v", chain.Oldest(), events)
	}
	chain.Reset(Config{Oldest: 2, Latest: 20})
	if len(allEvents(chain)) != 0 || chain.Latest() != 20 {
		t.Error("the chain did not start over")
	}
}

func BenchmarkGenerate(b *testing.B) {
	Generate(Spec{Announcements: b.N, Scheme1Share: 0.5})
}
