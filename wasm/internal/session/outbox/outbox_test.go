package outbox

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
)

func TestDeliveriesAreNumberedAndTakenInOrder(t *testing.T) {
	var delivered []string
	o := New(func(kind uint32, data []byte) { delivered = append(delivered, fmt.Sprint(kind, " ", string(data))) })
	first := o.Put(wire.Match, []byte("a"))
	o.Warn(&fault.Warning{Code: "c", Message: "m"})
	if first != 1 || o.IsTaken(1) {
		t.Errorf("the first has number %d, and taken is %t", first, o.IsTaken(1))
	}
	if o.Take(1); !o.IsTaken(1) || o.IsTaken(2) {
		t.Error("taking one must take the first alone")
	}
	o.Take(99)
	if third := o.Put(wire.Checkpoint, []byte("b")); third != 3 || !o.IsTaken(2) || o.IsTaken(3) {
		t.Errorf("after taking too many, the third has number %d, and taken is %t", third, o.IsTaken(3))
	}
	if want := []string{"0 a", `4 {"code":"c","message":"m"}`, "2 b"}; !slices.Equal(delivered, want) {
		t.Errorf("delivered %q, want %q", delivered, want)
	}
}

func TestRoomIsBoundedByCountAndByBytes(t *testing.T) {
	for size, fit := range map[int]int{1: maxUntaken, maxUntakenBytes / 4: 4} {
		delivered, data := 0, make([]byte, size)
		o := New(func(uint32, []byte) { delivered++ })
		for o.HasRoom() && delivered <= fit {
			o.Put(wire.Match, data)
		}
		if o.Put(wire.Done, data); delivered != fit+1 {
			t.Errorf("size %d: %d delivered, want %d and one more with no room", size, delivered, fit)
		}
		for _, room := range []bool{false, true} {
			if o.Take(1); o.HasRoom() != room {
				t.Errorf("size %d: room is %t", size, !room)
			}
		}
	}
}
