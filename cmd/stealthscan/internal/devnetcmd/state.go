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

const stateVersion = 1

// state is what a devnet needs to build its chain again. The file of --state holds it as JSON.
type state struct {
	Version int `json:"devnet"`
	// Flags and Started decide the chain that is generated.
	Flags   string    `json:"flags"`
	Started time.Time `json:"started"`
	// Steps is all that has happened to that chain since, in order.
	Steps []devnet.Step `json:"steps"`

	// path is empty if nothing is to be kept.
	path string
	// resumed is set if the state came from an earlier run.
	resumed bool
}

// readState returns the state in a file, if that is for the chain of these flags. No file, or an empty one, starts a new chain.
func readState(path, flags string) (*state, error) {
	fresh := &state{Version: stateVersion, Flags: flags, Started: time.Now(), path: path}
	if path == "" {
		return fresh, nil
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, exit.BadInputf("--state: %w", err)
	}
	const byteOrderMark = "\ufeff"
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	if len(text) == 0 {
		return fresh, nil
	}
	stored := &state{path: path, resumed: true}
	err = json.Unmarshal(text, stored)
	switch {
	case err != nil || stored.Version == 0:
		return nil, exit.BadInputf("--state: %s is not a devnet's state. Name another file", path)
	case stored.Version != stateVersion:
		return nil, exit.BadInputf("--state: %s is from a later release. Upgrade, or name another file", path)
	case stored.Flags != flags:
		return nil, exit.BadInputf("--state: %s holds the chain of %q. Give those flags, or delete the file to start a new chain", path, stored.Flags)
	}
	return stored, nil
}

// replay repeats the stored steps on a chain that has just been generated.
func (s *state) replay(validator *devnet.Validator) error {
	for _, step := range s.Steps {
		if err := validator.Replay(step); err != nil {
			return exit.BadInputf("--state: %s is damaged: %w. Delete it to start a new chain", s.path, err)
		}
	}
	return nil
}

// record adds a step, and saves the file. It saves after an empty step too, which is how a new chain gets its file.
func (s *state) record(step devnet.Step) error {
	if s.path == "" {
		return nil
	}
	s.add(step)
	if err := s.save(); err != nil {
		return fmt.Errorf("--state: cannot save the chain: %w", err)
	}
	return nil
}

// add joins runs of planted ledgers into one step, so that the file grows only with transactions and restarts.
func (s *state) add(step devnet.Step) {
	if step == (devnet.Step{}) {
		return
	}
	if len(s.Steps) > 0 {
		last := &s.Steps[len(s.Steps)-1]
		if last.Planted != 0 && step.Planted != 0 {
			last.Planted += step.Planted
			return
		}
	}
	s.Steps = append(s.Steps, step)
}

func (s *state) save() error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.path, append(text, '\n'), 0o644)
}
