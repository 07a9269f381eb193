package host

import (
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/wasm"
)

// CountKeys returns a count of the keys that add_keys has put in the scanner's instances, and that are still there.
func (s *Scanner) CountKeys() func() int64 {
	total := new(atomic.Int64)
	s.runner.Engine = countingEngine{s.runner.Engine, total}
	return total.Load
}

type countingEngine struct {
	engine.Engine
	total *atomic.Int64
}

func (e countingEngine) Instantiate(imports wasm.Imports) (engine.Instance, error) {
	instance, err := e.Engine.Instantiate(imports)
	return countingInstance{instance, e.total, map[string]bool{}}, err
}

type countingInstance struct {
	engine.Instance
	total   *atomic.Int64
	numbers map[string]bool
}

func (i countingInstance) Call(export string, arg uint32, input []byte) ([]byte, error) {
	reply, err := i.Instance.Call(export, arg, input)
	before := len(i.numbers)
	switch {
	case err != nil:
	case export == "add_keys":
		for line := range strings.Lines(string(reply)) {
			i.numbers[strings.Fields(line)[0]] = true
		}
	case export == "drop_key":
		delete(i.numbers, strconv.Itoa(int(arg)))
	}
	i.total.Add(int64(len(i.numbers) - before))
	return reply, err
}

func (i countingInstance) Close() {
	i.Instance.Close()
	i.total.Add(-int64(len(i.numbers)))
}
