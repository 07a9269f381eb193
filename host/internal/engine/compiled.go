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
	// users counts the engines and instances that have acquired the code and not released it. inUseMu guards it.
	users int

	// cache is nil if the code was compiled without a cache folder.
	cache   wazero.CompilationCache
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
		if err := c.load(wasm.Module()); err != nil {
			return nil, err
		}
		inUse[cacheDir] = c
	}
	c.users++
	return c, nil
}

func (c *compiled) release() {
	inUseMu.Lock()
	defer inUseMu.Unlock()
	c.users--
	if c.users == 0 {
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

// load compiles the module through the cache if it can. A cache that cannot be used only makes that slower.
func (c *compiled) load(module []byte) error {
	if c.cacheDir != "" {
		if err := c.compileCached(module); err == nil {
			return nil
		}
	}
	return c.compile(module, wazero.NewRuntimeConfig())
}

func (c *compiled) compileCached(module []byte) error {
	folder := cacheFor(c.cacheDir, module)
	if err := folder.dropDamaged(); err != nil {
		return err
	}
	cache, err := wazero.NewCompilationCacheWithDir(string(folder))
	if err != nil {
		return err
	}
	c.cache = cache
	if err := c.compile(module, wazero.NewRuntimeConfig().WithCompilationCache(c.cache)); err != nil {
		return err
	}
	folder.seal()
	return nil
}

// compile frees the runtime and the cache if it fails.
func (c *compiled) compile(module []byte, config wazero.RuntimeConfig) error {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	c.runtime = wazero.NewRuntimeWithConfig(ctx, config.WithDebugInfoEnabled(false))
	code, err := compileWithImports(ctx, c.runtime, module)
	if err != nil {
		c.free()
		return err
	}
	c.module = code
	return nil
}

func compileWithImports(ctx context.Context, r wazero.Runtime, module []byte) (wazero.CompiledModule, error) {
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, r); err != nil {
		return nil, err
	}
	if err := instantiateImports(ctx, r); err != nil {
		return nil, err
	}
	return r.CompileModule(ctx, module)
}
