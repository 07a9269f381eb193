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
	for name, m := range map[string]struct{ file, good, bad string }{
		"a short page ends its range":                  {"sources/rpc/getevents.go", "return eventid.EndOf(reply.Cursor.Ledger())", "return eventid.EndOf(max(g.end, g.start+1) - 1)"},
		"a full page ends its last ledger":             {"sources/rpc/getevents.go", "\treturn reply.Last\n", "\treturn eventid.EndOf(reply.Last.Ledger())\n"},
		"the end of a range is inclusive":              {"sources/rpc/page.go", "end: piece.To + 1,", "end: piece.To,"},
		"a cursor past the range is believed":          {"sources/rpc/getevents.go", "case reply.Cursor.Ledger() >= end || ", "case end == 0 || "},
		"a reply to another request is taken":          {"sources/rpc/getevents.go", "case reply.ID != int64(g.start):", "case false:"},
		"the overlap is not checked":                   {"sources/rpc/page.go", "p.overlaps && !reply.SawAfter", "false"},
		"pages go out as they arrive":                  {"scan/line.go", " || l.pages[0].Ledgers.From != l.next", ""},
		"Retry-After is ignored":                       {"sources/fetch/endpoint.go", "if wait > 0 {", "if false {"},
		"a slow CPU is a stall":                        {"sources/sources.go", "progress != o.progress || !isWaiting ||", "progress != o.progress || !isWaiting && false ||"},
		"the checkpoint is a ledger ahead":             {"scan/tracker.go", "max(t.complete, ledger-1)", "max(t.complete, ledger)"},
		"matches do not wait for their jobs":           {"matching/work.go", "if len(w.jobs) > 0 {", "if false {"},
		"the oldest ledgers are believed at once":      {"sources/rpc/page.go", "if doubted.Empty() || sighted.Covers(doubted) {", "if true {"},
		"a false tip is stored":                        {"sources/health/examiner.go", "	x.Chain.Reach(ledgers.To)\n", "	x.Chain.Reach(ledgers.To)\n	proved = append(proved, said.latest)\n"},
		"a false tip is never taken back":              {"sources/health/examiner.go", "	if standing < x.tip.Ledger {", "	if false {"},
		"a refusal that passes ends a scan":            {"sources/health/condition.go", "c.refusals == undecided && (neverIntroduced || neverServed)", "f.kind.isRefusal() || neverIntroduced && neverServed"},
		"an inbox credits an unmatched page":           {"inbox/recorder.go", "part.Batch.Counts.Seen > 0 && !matching.Of(part).Includes(runs)", "part == nil"},
		"an inbox is synced over a gap":                {"inbox/syncer.go", "case !s.wants.Standing.Gap.Empty() || s.wants.StartError() != nil:", "case false:"},
		"an inbox stores coverage before its payments": {"inbox/publisher.go", "\t\tpayment.Save(write)\n", "\t\tpayment.Save(&p.book.Queued)\n"},
		"an inbox trusts a restored store":             {"inbox/book/merger.go", "if !a.stored.in(c.dependsOn()).includes(c.announcements) {", "if false {"},
		"an inbox credits a page to every contract":    {"inbox/recorder.go", "rec.wants.Credit(r, uint32(page.Contracts),", "rec.wants.Credit(r, rec.book.Contracts.All(),"},
		"an inbox's progress leaves out its gaps":      {"inbox/wants/standing.go", "s.lacked = float64(lacked.Len())", "s.lacked = float64(min(lacked.Len(), 1))"},
		"an inbox's tip leaves out the group":          {"inbox/wants/wants.go", "\ts.Top = top\n", ""},
		"an inbox lets a write undo a removal":         {"inbox/book/reader.go", "\t\tr.book.Queued.delete(next.key)\n", ""},
		"an inbox reads no transfers for new history":  {"inbox/book/transfercoverage.go", "c.Unread(covered.Between(read.Ledgers.From, last))", "c.Unread(covered.Between(1, last))"},
		"a stage follows before it has caught up":      {"inbox/book/transfercoverage.go", "} else if stage.Through == frontier {", "} else if stage.Through <= frontier {"},
		"a gap in the transfers leaves no doubt":       {"inbox/book/transfercoverage.go", "case ledger <= c.Gaps.Extent().To:", "case false:"},
		"a gap that is filled is not read":             {"inbox/transfers/edition.go", "return c.Gaps.Plus(c.Unsure.Minus(e.unsure))", "return c.Unsure.Minus(e.unsure)"},
		"an own move is handed over":                   {"inbox/dispatcher.go", "if d.isOwnMove(row) {", "if false {"},
		"a lookup mixes recipients":                    {"inbox/funds/funds.go", "t.Account == window[0].Account && ", ""},
		// The draft stands for its whole ledger, as if all that the next source gave of it sorted before the draft's end.
		"half a ledger is not taken from its start": {"sources/plan/planner.go", "\tcase reply.TookDraft:\n", `	case reply.TookDraft:
			case t.draft != nil && reply.Page != nil && reply.Page.Ledgers.To == t.draft.Ledger:
				p.waiting.discardParts(reply.Page.Parts)
				reply.Page.Parts = t.draft.Parts
		`},
	} {
		t.Run(name, func(t *testing.T) {
			original, _ := filepath.Abs(filepath.Join("..", m.file))
			source, err := os.ReadFile(original)
			if err != nil || strings.Count(string(source), m.good) != 1 {
				t.Fatalf("%s does not hold %q once: %v", m.file, m.good, err)
			}
			if !*mutants {
				t.Skip("it builds the core many times: run make mutants")
			}
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replace, _ := json.Marshal(map[string]any{"Replace": map[string]string{original: mutant}})
			if os.WriteFile(mutant, []byte(strings.Replace(string(source), m.good, m.bad, 1)), 0o600) != nil || os.WriteFile(overlay, replace, 0o600) != nil {
				t.Fatal("cannot write the mutant")
			}
			suite := "^TestSchedules$"
			if strings.HasPrefix(m.file, "inbox/") {
				suite = "^TestInboxSchedules$"
			}
			// Any change of the core deals the schedules anew, so there must be enough that no bug depends on one lucky seed.
			enough := []string{"-schedules", "20000", "-inboxes", "5000", "-failures", "1"}
			output, _ := exec.Command("go", append([]string{"test", "-vet=off", "-overlay", overlay, "-run", suite, "."}, enough...)...).CombinedOutput()
			caught := regexp.MustCompile(`-seed \d+: .*`).Find(output)
			if caught == nil {
				t.Fatalf("no schedule noticed:\n%s", output)
			}
			t.Logf("%.140s", caught)
		})
	}
}
