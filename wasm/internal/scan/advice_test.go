package scan

import (
	"testing"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

func TestAdvice(t *testing.T) {
	w := sourcetest.NewWorld(t, sourcetest.Files("files", 50, 100), sourcetest.Node("node", 10, 200))
	w.Serve()
	for name, c := range map[string]struct {
		got  *fault.Warning
		code string
	}{
		"files older than a checkpoint": {got: olderHistory(w.Roster, &dates.Request{Resumed: ledgers(51, 90)}), code: fault.OlderHistory},
		"only a node is older":          {got: olderHistory(w.Roster, &dates.Request{Resumed: ledgers(50, 90)})},
		"the start was chosen":          {got: olderHistory(w.Roster, &dates.Request{Resumed: ledgers(51, 90), From: 51})},
	} {
		if (c.got == nil) != (c.code == "") || c.got != nil && c.got.Code != c.code {
			t.Errorf("%s: %+v", name, c.got)
		}
	}
}
