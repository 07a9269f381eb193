package simulation

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutants = flag.Bool("mutants", false, "break the core on purpose, and check that the schedules notice")

func TestSchedulesNoticeBugs(t *testing.T) {
	if !*mutants {
		t.Skip("it builds the core many times: run make mutants")
	}
	for name, m := range map[string]struct{ file, good, bad string }{
		"a short page ends its range":         {"plan/rpc.go", "return event.EndOf(reply.Cursor.Ledger())", "return event.EndOf(max(g.end, g.start+1) - 1)"},
		"a full page ends its last ledger":    {"plan/rpc.go", "\treturn reply.Last\n", "\treturn event.EndOf(reply.Last.Ledger())\n"},
		"the end of a range is inclusive":     {"plan/ranges.go", "after: event.EndOf(last), last: r.last", "after: event.EndOf(last + 1), last: r.last"},
		"a cursor past the range is believed": {"plan/rpc.go", "case reply.Cursor.Ledger() >= end || ", "case end == 0 || "},
		"a reply to another request is taken": {"plan/rpc.go", "case reply.ID != int64(g.start):", "case false:"},
		"the overlap is not checked":          {"plan/rpc.go", "r.overlaps && !reply.SawAfter", "false"},
		"pages go out as they arrive":         {"plan/planner.go", "len(p.proved) > 0 && p.proved[0].After == p.position", "len(p.proved) > 0"},
		"Retry-After is ignored":              {"plan/trouble.go", "if wait > 0 {\n\t\t// The clock", "if false {\n\t\t// The clock"},
		"a slow CPU is a stall":               {"plan/clock.go", "if !p.trying() {", "if false {"},
		"the checkpoint is a ledger ahead":    {"scan/deliver.go", "max(s.complete, ledger-1)", "max(s.complete, ledger)"},
		"matches do not wait for their jobs":  {"scan/work.go", "if len(w.jobs) > 0 {", "if false {"},
	} {
		t.Run(name, func(t *testing.T) {
			original, _ := filepath.Abs(filepath.Join("..", m.file))
			source, err := os.ReadFile(original)
			if err != nil || strings.Count(string(source), m.good) != 1 {
				t.Fatalf("%s does not hold %q once: %v", m.file, m.good, err)
			}
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replace, _ := json.Marshal(map[string]any{"Replace": map[string]string{original: mutant}})
			if os.WriteFile(mutant, []byte(strings.Replace(string(source), m.good, m.bad, 1)), 0o600) != nil || os.WriteFile(overlay, replace, 0o600) != nil {
				t.Fatal("cannot write the mutant")
			}
			output, _ := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-run", "^TestSchedules$", ".").CombinedOutput()
			caught := regexp.MustCompile(`-seed \d+: .*`).Find(output)
			if caught == nil {
				t.Fatalf("no schedule noticed:\n%s", output)
			}
			t.Logf("%.140s", caught)
		})
	}
}
