package engine

import (
	"context"
	"runtime"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/stealthscan/stealthscan/wasm"
)

// compiled is the module as machine code, which the collector cannot free. Engines and instances share it.
type compiled struct {
	cacheDir string
	users    int

	cache   wazero.CompilationCache // or nil
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

var (
	inUseMu sync.Mutex
	inUse   = map[string]*compiled{} // by cache folder
)

// acquire compiles the module unless it is in use. The caller must release it, once.
func acquire(cacheDir string) (*compiled, error) {
	inUseMu.Lock()
	defer inUseMu.Unlock()
	c := inUse[cacheDir]
	if c == nil {
		c = &compiled{cacheDir: cacheDir}
		module := wasm.Module()
		if cacheDir == "" || c.compileCached(module) != nil {
			if err := c.compile(module, wazero.NewRuntimeConfig()); err != nil {
				return nil, err
			}
		}
		inUse[cacheDir] = c
	}
	c.users++
	return c, nil
}

func (c *compiled) release() {
	inUseMu.Lock()
	defer inUseMu.Unlock()
	if c.users--; c.users == 0 {
		delete(inUse, c.cacheDir)
		c.free()
	}
}

// free cannot fail, since the module has no open file.
func (c *compiled) free() {
	_ = c.runtime.Close(context.Background())
	if c.cache != nil {
		_ = c.cache.Close(context.Background())
		c.cache = nil
	}
}

func (c *compiled) compileCached(module []byte) (err error) {
	folder := cacheFor(c.cacheDir, module)
	if err := folder.dropDamaged(); err != nil {
		return err
	}
	if c.cache, err = wazero.NewCompilationCacheWithDir(string(folder)); err != nil {
		return err
	}
	if err := c.compile(module, wazero.NewRuntimeConfig().WithCompilationCache(c.cache)); err != nil {
		return err
	}
	folder.seal()
	return nil
}

func (c *compiled) compile(module []byte, config wazero.RuntimeConfig) error {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	c.runtime = wazero.NewRuntimeWithConfig(ctx, config.WithDebugInfoEnabled(false))
	_, err := wasi_snapshot_preview1.Instantiate(ctx, c.runtime)
	if err == nil {
		err = instantiateImports(ctx, c.runtime)
	}
	if err == nil {
		c.module, err = c.runtime.CompileModule(ctx, module)
	}
	if err != nil {
		c.free()
	}
	return err
}
