package host

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/task"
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
	runner *task.Runner
}

// NewScanner returns a scanner. It contacts nothing.
func NewScanner(config Config) (*Scanner, error) {
	workers, err := config.workers()
	if err != nil {
		return nil, err
	}
	e, err := config.newEngine()
	if err != nil {
		return nil, err
	}
	return &Scanner{runner: task.NewRunner(e, workers)}, nil
}

// Close ends every scan with ErrClosed, closes every inbox, and returns once their keys
// are wiped from the engine. Its error joins those of Inbox.Close.
func (s *Scanner) Close() error {
	var failures []error
	for _, err := range s.runner.Close() {
		failures = append(failures, publicError(err, defaultWords))
	}
	return errors.Join(failures...)
}

func (c Config) workers() (int, error) {
	const (
		mostByDefault = 16
		mostAllowed   = 256
	)
	if c.Workers < 0 || c.Workers > mostAllowed {
		return 0, invalidArgument("workers must be from 1 to %d, or 0 for the default", mostAllowed)
	}
	if c.Workers == 0 {
		return min(runtime.GOMAXPROCS(0), mostByDefault), nil
	}
	return c.Workers, nil
}

func (c Config) newEngine() (engine.Engine, error) {
	switch c.Engine {
	case EngineNative:
		return engine.Native{}, nil
	case EngineWasm, "":
		e, err := engine.Wazero(c.cacheDir())
		if err != nil {
			return nil, publicError(fault.FromEngine(err), defaultWords)
		}
		return e, nil
	}
	return nil, invalidArgument("the engine must be %s or %s", EngineWasm, EngineNative)
}

// cacheDir is empty if the caller named no folder and the user has none for caches.
func (c Config) cacheDir() string {
	if c.CacheDir != "" {
		return c.CacheDir
	}
	root, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(root, "stealthscan")
}
