//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
)

func TestADateWithoutDashesIsQuestioned(t *testing.T) {
	t.Parallel()
	const hint = "write it as 2026-03-01"
	w := newWorld(t)
	stealthscan(w.scan("--from", "20260301")...).expect(t, exit.Failed, hint)

	p := start(t, nil, w.scan("--from", "20260301", "--follow")...)
	eventually(t, "a warning", func() bool { return strings.Contains(readFile(p.stderrPath), hint) })
	check(t, p.Process.Signal(os.Interrupt))
	p.wait().expect(t, exit.Interrupted, fmt.Sprintf("is %d ledgers after the latest", 20260301-w.Chain.Latest())).found(t, nil)
}
