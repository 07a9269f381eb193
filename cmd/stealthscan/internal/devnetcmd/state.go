package devnetcmd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/atomicfile"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

const devnetStateVersion = 1

// devnetState is what a devnet needs to build its chain again. With no path, it keeps nothing.
type devnetState struct {
	Version int           `json:"devnet"`
	Flags   string        `json:"flags"`
	Started time.Time     `json:"started"`
	Steps   []devnet.Step `json:"steps"`

	path    string
	resumed bool
}

func readDevnetState(path, flags string) (*devnetState, error) {
	fresh := &devnetState{Version: devnetStateVersion, Flags: flags, Started: time.Now(), path: path}
	if path == "" {
		return fresh, nil
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, exit.BadInputf("--state: %w", err)
	}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); len(text) == 0 {
		return fresh, nil
	}
	state := &devnetState{path: path, resumed: true}
	switch {
	case json.Unmarshal(text, state) != nil || state.Version == 0:
		return nil, exit.BadInputf("--state: %s is not a devnet's state. Name another file", path)
	case state.Version != devnetStateVersion:
		return nil, exit.BadInputf("--state: %s is from a later release. Upgrade, or name another file", path)
	case state.Flags != flags:
		return nil, exit.BadInputf("--state: %s holds the chain of %q. Give those flags, or delete the file to start a new chain", path, state.Flags)
	}
	return state, nil
}

func (s *devnetState) replay(validator *devnet.Validator) error {
	for _, step := range s.Steps {
		if err := validator.Replay(step); err != nil {
			return exit.BadInputf("--state: %s is damaged: %w. Delete it to start a new chain", s.path, err)
		}
	}
	return nil
}

func (s *devnetState) record(step devnet.Step) error {
	if s.path == "" {
		return nil
	}
	// Runs of planted ledgers are joined, so that the file grows only with transactions and restarts.
	if last := len(s.Steps) - 1; last >= 0 && step.Planted != 0 && s.Steps[last].Planted != 0 {
		s.Steps[last].Planted += step.Planted
	} else if step != (devnet.Step{}) {
		s.Steps = append(s.Steps, step)
	}
	text, err := json.Marshal(s)
	if err == nil {
		err = atomicfile.Write(s.path, append(text, '\n'), 0o644)
	}
	if err != nil {
		return fmt.Errorf("--state: cannot save the chain: %w", err)
	}
	return nil
}
