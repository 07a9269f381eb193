package host

import (
	"errors"
	"sync/atomic"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/wasm"
)

// MakeBreakable returns a switch that makes every later call to the scanner's engine fail, as no input can.
func (s *Scanner) MakeBreakable() *atomic.Bool {
	broken := new(atomic.Bool)
	s.runner.Engine = breakableEngine{s.runner.Engine, broken}
	return broken
}

type breakableEngine struct {
	engine.Engine
	broken *atomic.Bool
}

func (e breakableEngine) Instantiate(imports wasm.Imports) (engine.Instance, error) {
	instance, err := e.Engine.Instantiate(imports)
	return breakableInstance{instance, e.broken}, err
}

type breakableInstance struct {
	engine.Instance
	broken *atomic.Bool
}

func (i breakableInstance) Call(export string, arg uint32, input []byte) ([]byte, error) {
	if i.broken.Load() {
		return nil, errors.New("the module trapped")
	}
	return i.Instance.Call(export, arg, input)
}
