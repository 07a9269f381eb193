package host

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/wasm"
)

// Engine says how the core runs. Both give the same results.
type Engine string

const (
	// EngineWasm runs the WebAssembly module under wazero. It is the default.
	EngineWasm Engine = "wasm"
	// EngineNative runs the same core as native code.
	EngineNative Engine = "native"
)

// Config configures a Scanner. The zero value is the default.
type Config struct {
	Engine Engine
	// Workers is how many cores each scan or inbox may match on. Zero means GOMAXPROCS, up to 16.
	Workers int
	// CacheDir keeps the compiled module between runs. Empty means "stealthscan" in
	// os.UserCacheDir. A folder that cannot be used only makes start-up slower.
	CacheDir string
}

// Scanner runs scans and inboxes. It is safe for concurrent use.
type Scanner struct {
	engine  engine.Engine
	workers int

	mu      sync.Mutex
	closed  bool
	tasks   map[*task]struct{}
	inboxes map[*task]*Inbox
}

// NewScanner returns a scanner. It contacts nothing.
func NewScanner(config Config) (*Scanner, error) {
	const defaultWorkers, maxWorkers = 16, 256
	s := &Scanner{engine: engine.Native{}, workers: config.Workers, tasks: map[*task]struct{}{}, inboxes: map[*task]*Inbox{}}
	if s.workers < 0 || s.workers > maxWorkers {
		return nil, invalidArgument("workers must be from 1 to %d, or 0 for the default", maxWorkers)
	}
	if s.workers == 0 {
		s.workers = min(runtime.GOMAXPROCS(0), defaultWorkers)
	}
	switch config.Engine {
	case EngineNative:
	case EngineWasm, "":
		if root, err := os.UserCacheDir(); err == nil && config.CacheDir == "" {
			config.CacheDir = filepath.Join(root, "stealthscan")
		}
		var err error
		if s.engine, err = engine.Wazero(config.CacheDir); err != nil {
			return nil, coreError(err)
		}
	default:
		return nil, invalidArgument("the engine must be %s or %s", EngineWasm, EngineNative)
	}
	return s, nil
}

// Close ends every scan with ErrClosed, closes every inbox, and returns once their keys
// are wiped from the engine. Its error joins those of Inbox.Close.
func (s *Scanner) Close() (err error) {
	s.mu.Lock()
	tasks, inboxes := s.tasks, s.inboxes
	s.closed, s.tasks, s.inboxes = true, nil, nil
	s.mu.Unlock()
	for t := range tasks {
		// An inbox has its last write to make first.
		if inboxes[t] == nil {
			t.cancel(errClosed())
		}
	}
	for _, inbox := range inboxes {
		err = errors.Join(err, inbox.Close())
	}
	for t := range tasks {
		t.wait()
	}
	s.engine.Close()
	return err
}

// adopt makes an inbox one of those that Close closes, unless it is too late for that.
func (s *Scanner) adopt(t *task, inbox *Inbox) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed()
	}
	s.inboxes[t] = inbox
	return nil
}

func errClosed() error { return &Error{Code: ErrClosed, Message: "the scanner is closed"} }

// instantiate returns an instance that holds the keys, and their distinct meta-addresses, a line each.
func (s *Scanner) instantiate(imports wasm.Imports, keys []Key) (_ engine.Instance, metaAddresses string, _ error) {
	instance, err := s.engine.Instantiate(imports)
	if err != nil || len(keys) == 0 {
		return instance, "", err
	}
	encoded := encodeKeys(keys)
	defer clear(encoded)
	reply, err := instance.Call("load_keys", 0, encoded)
	if err != nil {
		instance.Close()
		return nil, "", err
	}
	return instance, string(reply), nil
}

// offline is the imports of an instance that runs no scan, and so needs only randomness.
type offline struct{ wasm.Imports }

func (offline) Random(out []byte) { _, _ = rand.Read(out) }
