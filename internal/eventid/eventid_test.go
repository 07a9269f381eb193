package eventid

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/toid"
)

func TestAgreesWithTOID(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	// Half of the parts are at a limit, so that ids often tie in some of them.
	part := func(most uint32) uint32 { return []uint32{0, most, r.Uint32N(most), r.Uint32N(most)}[r.IntN(4)] }
	previous, previousText := ID{}, "0000000000000000000-0000000000"
	for range 5000 {
		parts := [4]uint32{part(MaxLedger), part(MaxTransaction), part(MaxOperation), part(math.MaxUint32)}
		id := New(parts[0], parts[1], parts[2], parts[3])
		text := fmt.Sprintf("%019d-%010d", toid.New(int32(parts[0]), int32(parts[1]), int32(parts[2])).ToInt64(), parts[3])
		if got := string(id.Append([]byte("id "))); got != "id "+text {
			t.Fatalf("%v is written %q, want %q", parts, got, text)
		}
		if parsed, ok := Parse(text); !ok || parsed != id {
			t.Fatalf("%s is read as %v, %t", text, parsed, ok)
		}
		if ledger, transaction, operation, index := id.Parts(); [4]uint32{ledger, transaction, operation, index} != parts {
			t.Fatalf("%v comes apart as %d %d %d %d", parts, ledger, transaction, operation, index)
		}
		if first := toid.New(int32(parts[0]), int32(parts[1]), 0).ToInt64(); id.Transaction() != uint64(first)>>toid.TransactionShift {
			t.Fatalf("%v is in transaction %d", parts, id.Transaction())
		}
		if previous.Before(id) != (previousText < text) || id.Before(id) {
			t.Fatalf("%s and %s are not ordered as their texts are", previousText, text)
		}
		previous, previousText = id, text
	}
}

func TestTheEndOfALedger(t *testing.T) {
	for _, ledger := range []uint32{1, 1035099, MaxLedger} {
		end, last := EndOf(ledger), New(ledger, MaxTransaction, MaxOperation, math.MaxUint32-1)
		if want := (ID{uint64(toid.AfterLedger(int32(ledger)).ToInt64()), math.MaxUint32}); end != want {
			t.Errorf("ledger %d ends at %v, want %v", ledger, end, want)
		}
		if !end.EndsLedger() || end.Complete() != ledger || last.EndsLedger() || last.Complete() != ledger-1 {
			t.Errorf("the end of ledger %d completes %d, and its last event %d", ledger, end.Complete(), last.Complete())
		}
		if !last.Before(end) || !EndOf(ledger-1).Before(New(ledger, 0, 0, 0)) {
			t.Errorf("an event of ledger %d lies outside it", ledger)
		}
	}
}

func FuzzParseAgreesWithStrconv(f *testing.F) {
	for _, text := range []string{
		"0004445720648089599-4294967295", "1-2", "9223372036854775807-0", "9223372036854775808-0", "18446744073709551617-0", "1-4294967296",
		"000000000000000000000000001-1", "", "-", "1", "1-", "-1", "1-2-3", "+1-2", "1-+2", " 1-2", "1_0-2", "/-1", "1-:", "١-٢",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		before, after, _ := strings.Cut(text, "-")
		operation, operationErr := strconv.ParseUint(before, 10, 63)
		index, indexErr := strconv.ParseUint(after, 10, 32)
		id, ok := Parse(text)
		if ok != (operationErr == nil && indexErr == nil) || ok && id != (ID{operation, uint32(index)}) {
			t.Errorf("got %v, %t; strconv gives %d, %v and %d, %v", id, ok, operation, operationErr, index, indexErr)
		}
		if fromBytes, bytesOK := Parse([]byte(text)); fromBytes != id || bytesOK != ok {
			t.Errorf("its bytes give %v, %t, and its string %v, %t", fromBytes, bytesOK, id, ok)
		}
	})
}
