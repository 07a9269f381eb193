package wire

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

// No two fields of a sample are alike, so that a swap shows.
var (
	sampleCall   = LakeCall{Operation: ReadTimes, Ledger: 1 << 30, Newest: 7, Contracts: [][32]byte{{1, 31: 2}, {3}}}
	sampleResult = LakeResult{Digests: []byte{7},
		Passphrase: "net", LedgersPerObject: 64, Newest: 900, Undecoded: 70, Times: []Mark{{64, 1 << 40}, {65, -1}},
		Events: []LakeEvent{
			{ID: eventid.New(64, 2, 3, 4), TxHash: [32]byte{5, 31: 6}, ClosedAt: 1 << 41, Contract: 8, Body: []byte("body")},
			{Unverified: true, Body: []byte{}},
		},
	}
	samplePage = Page{Digests: []byte{7}, Network: "net", From: 10, To: 20, Times: []Mark{{9, 1 << 40}}, Rows: []Row{
		{ID: eventid.New(11, 2, 3, 4), EphemeralKey: [32]byte{5, 31: 6}, Address: [8]byte{7, 7: 8}, Tag: 9, Scheme: 2, Contract: 24, Flags: TagOnly | Unverified},
		{Flags: Untagged},
	}}
)

func encodePage(page *Page) []byte {
	out := page.AppendHead(nil)
	for _, row := range page.Rows {
		out = row.Append(out)
	}
	return out
}

// checkLayout decodes every start of a sample. A layout ends in a list with no count, so one cut between items is whole too.
func checkLayout[T any](t *testing.T, sample T, encode func(*T) []byte, decode func([]byte) (T, bool), wholeAt ...int) {
	t.Helper()
	data := encode(&sample)
	if got, ok := decode(data); !ok || !reflect.DeepEqual(got, sample) {
		t.Errorf("got %+v, %t, want %+v", got, ok, sample)
	}
	var accepted []int
	for size := range len(data) + 1 {
		if _, ok := decode(data[:size]); ok {
			accepted = append(accepted, size)
		}
	}
	if !slices.Equal(accepted, wholeAt) {
		t.Errorf("%T is accepted at sizes %v, want %v", sample, accepted, wholeAt)
	}
}

func TestLayoutsRoundTripAndRefuseHalfAnItem(t *testing.T) {
	checkLayout(t, sampleCall, (*LakeCall).Encode, DecodeLakeCall, 9, 9+32, 9+64)
	checkLayout(t, sampleResult, (*LakeResult).Encode, DecodeLakeResult, 52, 52+62, 52+62+58)
	checkLayout(t, samplePage, encodePage, DecodePage, 36, 36+RowSize, 36+2*RowSize)
}

func FuzzWhatDecodesEncodesAgain(f *testing.F) {
	f.Add(sampleCall.Encode())
	f.Add(sampleResult.Encode())
	f.Add(encodePage(&samplePage))
	huge := bytes.Repeat([]byte{0xff}, 40)
	f.Add(huge)                              // as a length
	f.Add(append(make([]byte, 12), huge...)) // as a count of marks
	f.Fuzz(func(t *testing.T, data []byte) {
		if call, ok := DecodeLakeCall(data); ok && !bytes.Equal(call.Encode(), data) {
			t.Errorf("the call %+v encodes as %x", call, call.Encode())
		}
		if page, ok := DecodePage(data); ok && !bytes.Equal(encodePage(&page), data) {
			t.Errorf("the page %+v encodes as %x", page, encodePage(&page))
		}
		// Any byte but zero is true, so a result's bytes may differ.
		if result, ok := DecodeLakeResult(data); ok {
			encoded := result.Encode()
			if again, ok := DecodeLakeResult(encoded); !ok || len(encoded) != len(data) || !reflect.DeepEqual(again, result) {
				t.Errorf("the result %+v comes back as %+v", result, again)
			}
		}
	})
}
