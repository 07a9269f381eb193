//go:build unix

package main

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestAStdoutClosedFromTheStartMovesNoCheckpoint(t *testing.T) {
	chain, _ := devnet.Generate(devnet.Spec{Announcements: 20, Payments: 2})
	server := httptest.NewServer(&devnet.Server{Chain: chain})
	defer server.Close()
	self, err := os.Executable()
	check(t, err)
	keys := filepath.Join(t.TempDir(), "keys.json")
	key, err := json.Marshal(devnet.DemoRecipient(0))
	check(t, err)
	check(t, os.WriteFile(keys, key, 0o600))

	for redirection, want := range map[string]int{">&-": exit.Failed, ">/dev/null": exit.OK} {
		state := filepath.Join(t.TempDir(), "state")
		command := exec.Command("sh", "-c", `exec "$@" `+redirection, "sh",
			self, "scan", "--engine", "native", "--keys", keys, "--contract", devnet.Contract, "--rpc", server.URL, "--state", state)
		command.Env = append(os.Environ(), asCommandVariable+"=1")
		said, _ := command.CombinedOutput()
		if _, err := os.Stat(state); command.ProcessState.ExitCode() != want || (err == nil) != (want == exit.OK) {
			t.Errorf("%s: exit %d, state file: %v\n%s", redirection, command.ProcessState.ExitCode(), err, said)
		}
	}
}
