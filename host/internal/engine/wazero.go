package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/stealthscan/stealthscan/internal/release"
	"github.com/stealthscan/stealthscan/wasm"
)

type wazeroEngine struct {
	cacheDir string
	// release gives up the engine's share of the compiled code. Calling it again does nothing.
	release func()
}

// Wazero returns the engine that runs the module. It keeps the compiled code in cacheDir, unless that is empty
// or cannot be used. A process holds one copy of that code, until its last engine and instance are closed.
func Wazero(cacheDir string) (Engine, error) {
	code, err := acquire(cacheDir)
	if err != nil {
		return nil, err
	}
	return &wazeroEngine{cacheDir: cacheDir, release: sync.OnceFunc(code.release)}, nil
}

func (e *wazeroEngine) Close() { e.release() }

// instanceKey is the key under which an import finds its instance in a context.
type instanceKey struct{}

type wazeroInstance struct {
	// ctx carries the instance to the imports.
	ctx     context.Context
	imports wasm.Imports
	module  api.Module
	// release gives up the instance's share of the compiled code. Calling it again does nothing.
	release func()

	// functions has the exports that have been looked up.
	functions map[string]api.Function
	// stack holds a call's arguments, and then its result. It is a field so that a call allocates nothing.
	stack [2]uint64
	// reply is what the latest call passed to the import of that name.
	reply []byte
	// stderr is empty unless the module has panicked.
	stderr strings.Builder

	// The module's buffer for input is at inputAddress, and has room for inputCapacity bytes.
	inputAddress  uint32
	inputCapacity int
}

func (e *wazeroEngine) Instantiate(imports wasm.Imports) (Instance, error) {
	code, err := acquire(e.cacheDir)
	if err != nil {
		return nil, err
	}
	w := &wazeroInstance{imports: imports, release: sync.OnceFunc(code.release), functions: map[string]api.Function{}}
	w.ctx = context.WithValue(context.Background(), instanceKey{}, w)
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return new(wipedMemory) })
	// The module has no name, since a runtime allows only one instance of each name.
	config := wazero.NewModuleConfig().
		WithName("").
		WithStartFunctions("_initialize").
		WithRandSource(rand.Reader).
		WithStderr(&w.stderr)
	w.module, err = code.runtime.InstantiateModule(experimental.WithMemoryAllocator(w.ctx, allocator), code.module, config)
	if err != nil {
		w.release()
		return nil, w.trap("_initialize", err)
	}
	if err := w.prepare(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *wazeroInstance) prepare() error {
	if err := w.checkVersion(); err != nil {
		return err
	}
	// Under wazero, X25519 is faster without SIMD.
	_, err := w.Call("use_scalar_ladder", 0, nil)
	return err
}

// checkVersion notices a stealthscan.wasm that was not rebuilt for this release.
func (w *wazeroInstance) checkVersion() error {
	version, err := w.invoke("version", 0, 0)
	if err != nil {
		return err
	}
	if version != release.Number {
		return fmt.Errorf("the embedded module is of release %s, not %s: run make wasm", release.Name(version), release.Name(release.Number))
	}
	return nil
}

func (w *wazeroInstance) Call(export string, arg uint32, input []byte) ([]byte, error) {
	if err := w.writeInput(input); err != nil {
		return nil, err
	}
	w.reply = w.reply[:0]
	status, err := w.invoke(export, arg, uint32(len(input)))
	if err != nil {
		return nil, err
	}
	if status != 0 {
		return nil, Refusal(w.reply)
	}
	return w.reply, nil
}

// writeInput copies a call's input into the module. It asks for a new buffer only if the last one is too small.
func (w *wazeroInstance) writeInput(input []byte) error {
	if len(input) > w.inputCapacity {
		address, err := w.invoke("input", uint32(len(input)), 0)
		if err != nil {
			return err
		}
		w.inputAddress = address
		w.inputCapacity = len(input)
	}
	w.module.Memory().Write(w.inputAddress, input)
	return nil
}

// invoke makes every call into the module.
func (w *wazeroInstance) invoke(export string, first, second uint32) (uint32, error) {
	function := w.functions[export]
	if function == nil {
		function = w.module.ExportedFunction(export)
		if function == nil {
			return 0, fmt.Errorf("the module has no export %s", export)
		}
		w.functions[export] = function
	}
	w.stack = [2]uint64{uint64(first), uint64(second)}
	if err := function.CallWithStack(w.ctx, w.stack[:]); err != nil {
		return 0, w.trap(export, err)
	}
	return uint32(w.stack[0]), nil
}

// trap gives only a panic's first line. A traceback shows arguments, which may be parts of a key.
func (w *wazeroInstance) trap(export string, err error) error {
	firstLine, _, _ := strings.Cut(cmp.Or(w.stderr.String(), err.Error()), "\n")
	return fmt.Errorf("the module failed in %s: %s", export, firstLine)
}

func (w *wazeroInstance) Close() {
	clear(w.reply[:cap(w.reply)])
	_ = w.module.Close(w.ctx) // The module has no open file, so this cannot fail.
	w.release()
}

// wipedMemory is a module's memory that leaves no copy behind when it moves or is freed.
type wipedMemory struct{ data []byte }

func (m *wipedMemory) Reallocate(size uint64) []byte {
	if size > uint64(cap(m.data)) {
		larger := append(make([]byte, 0, 2*size), m.data...)
		m.Free()
		m.data = larger
	}
	m.data = m.data[:size]
	return m.data
}

func (m *wipedMemory) Free() { clear(m.data) }
