package simulation

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/stealthscan/stealthscan/wasm/internal/session"
)

var modulePath = flag.String("module", "../../stealthscan.wasm", "the `file` that is compared with the native core")

// An effect is a call of an import: its name, its numbers, and its bytes.
type effect struct {
	name    string
	numbers [3]uint32
	data    string
}

func (e effect) String() string { return fmt.Sprintf("%s%d%q", e.name, e.numbers, e.data) }

// A twin is an instance of the module that gets every call that a native core gets, and must do exactly the same.
// It stands between that core and its host, to see what that is.
type twin struct {
	session.Host
	world     *schedule
	ctx       context.Context
	instance  api.Module
	functions map[string]api.Function
	stderr    strings.Builder

	native, own []effect
}

type twinKey struct{}

var compiledModule = sync.OnceValues(func() (wazero.Runtime, wazero.CompiledModule) {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	engine := wazero.NewRuntime(ctx)
	wasi_snapshot_preview1.MustInstantiate(ctx, engine)
	builder := engine.NewHostModuleBuilder("stealthscan")
	add := func(name string, params int, results []api.ValueType, body func(*twin, []uint64)) {
		call := api.GoFunc(func(ctx context.Context, stack []uint64) { body(ctx.Value(twinKey{}).(*twin), stack) })
		builder.NewFunctionBuilder().WithGoFunction(call, slices.Repeat([]api.ValueType{api.ValueTypeI32}, params), results).Export(name)
	}
	for name, params := range map[string]int{"reply": 2, "fetch": 5, "cancel": 1, "set_timer": 1, "run_job": 3, "deliver": 3} {
		add(name, params, nil, func(t *twin, args []uint64) { t.note(name, args) })
	}
	add("now", 0, []api.ValueType{api.ValueTypeF64}, func(t *twin, results []uint64) { results[0] = api.EncodeF64(float64(t.Now())) })
	add("random", 2, nil, func(t *twin, args []uint64) { t.Random(t.bytes(args)) })
	add("ladders", 1, []api.ValueType{api.ValueTypeI32}, func(_ *twin, results []uint64) { results[0] = 0 }) // as in the Go host, which has no side module
	add("fused_ladder", 1, nil, func(*twin, []uint64) {})
	must(builder.Instantiate(ctx))
	return engine, must(engine.CompileModule(ctx, must(os.ReadFile(*modulePath))))
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *schedule) newTwin(host session.Host) *twin {
	t := &twin{Host: host, world: s, functions: map[string]api.Function{}}
	t.ctx = context.WithValue(context.Background(), twinKey{}, t)
	engine, module := compiledModule()
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize").WithStderr(&t.stderr)
	t.instance = must(engine.InstantiateModule(t.ctx, module, config))
	s.twins = append(s.twins, t)
	return t
}

func (t *twin) bytes(args []uint64) []byte {
	data, ok := t.instance.Memory().Read(uint32(args[0]), uint32(args[1]))
	t.world.require(ok, "the module passed bytes outside its memory")
	return data
}

// note records a call of an import. One with more than one argument ends with bytes.
func (t *twin) note(name string, args []uint64) {
	e := effect{name: name}
	if last := len(args) - 2; last >= 0 {
		args, e.data = args[:last], string(t.bytes(args[last:]))
	}
	for i, arg := range args {
		e.numbers[i] = uint32(arg)
	}
	t.own = append(t.own, e)
}

func (t *twin) expect(name string, data []byte, numbers ...uint32) {
	e := effect{name: name, data: string(data)}
	copy(e.numbers[:], numbers)
	t.native = append(t.native, e)
}

func (t *twin) Fetch(request, source, method uint32, payload []byte) {
	t.expect("fetch", payload, request, source, method)
	t.Host.Fetch(request, source, method, payload)
}

func (t *twin) Cancel(request uint32) {
	t.expect("cancel", nil, request)
	t.Host.Cancel(request)
}

func (t *twin) SetTimer(ms uint32) {
	t.expect("set_timer", nil, ms)
	t.Host.SetTimer(ms)
}

func (t *twin) RunJob(job uint32, data []byte) {
	t.expect("run_job", data, job)
	t.Host.RunJob(job, data)
}

func (t *twin) Deliver(kind uint32, data []byte) {
	t.expect("deliver", data, kind)
	t.Host.Deliver(kind, data)
}

func (t *twin) invoke(export string, args ...uint64) []uint64 {
	if t.functions[export] == nil {
		t.functions[export] = t.instance.ExportedFunction(export)
	}
	results, err := t.functions[export].Call(t.ctx, args...)
	if err != nil {
		t.world.fail(fmt.Sprintf("the module failed in %s: %s%v", export, &t.stderr, err))
	}
	return results
}

// repeat makes the call that the native core has just had.
func (t *twin) repeat(export string, arg uint32, input, reply []byte, refused bool) {
	if len(reply) > 0 {
		t.expect("reply", reply)
	}
	if t.world.poisons {
		t.invoke("poison_garbage")
	}
	size := uint64(len(input))
	address := t.invoke("input", size)[0]
	t.instance.Memory().Write(uint32(address), input)
	status := uint32(t.invoke(export, uint64(arg), size)[0])
	if !slices.Equal(t.own, t.native) || (status != 0) != refused {
		t.world.fail(fmt.Sprintf("in %s the module differs from the native core:\n%v, status %d\n%v, refused %t", export, t.own, status, t.native, refused))
	}
	t.own, t.native = t.own[:0], t.native[:0]
	t.world.compared++
}

func (s *schedule) closeTwins() {
	for _, t := range s.twins {
		_ = t.instance.Close(t.ctx) // it has no open file
	}
}
