package sizes

import (
	"testing"

	"github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

func TestFunctionsCountForTheirPackages(t *testing.T) {
	const rpc = "github.com_stealthscan_stealthscan_wasm_internal_source_rpc."
	parts := Of(&wasmfile.Module{Data: []wasmfile.Segment{{Bytes: make([]byte, 5000)}}, Funcs: []*wasmfile.Func{
		{Name: rpc + "ask", Body: []byte("the quick brown fox jumps over")}, {Name: "tick", Body: []byte("x")}, {Name: rpc + "__page_.prove", Body: []byte(" a lazy dog, again!")},
	}})
	if len(parts) != 3 || parts[0].Name != "source/rpc" || parts[0].Bytes != 49 || parts[1].Name != "(data)" || parts[1].Compressed > 50 || parts[2].Name != "main" {
		t.Errorf("got %+v", parts)
	}
}
