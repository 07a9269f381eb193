//go:build slow

package tracing

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/stealthscan/stealthscan/wasm/build/internal/builder"
	"github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
)

// public are the functions that work on public values alone, and so may branch on them.
var public = []string{"text.AppendStrkey", "kernel.DecodePoint", "kernel.__Point_.Set", "stealth.Verify"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// named is the shipped module, with its functions' names.
var named = sync.OnceValue(func() []byte {
	return must(builder.Reactor("../../../internal/module", builder.Options{KeepNames: true}))
})

// call runs an export, and returns its trace.
type call func(export string, arg uint64, input ...[]byte) uint64

// traced returns a function that makes new instances, whose imports do nothing.
func traced(t *testing.T, untraced ...string) func() call {
	m := must(wasmfile.Parse(named()))
	if err := instrument(m, untraced...); err != nil {
		t.Fatal(err)
	}
	engine := wazero.NewRuntime(t.Context())
	t.Cleanup(func() { engine.Close(context.Background()) })
	wasi_snapshot_preview1.MustInstantiate(t.Context(), engine)
	compiled := must(engine.CompileModule(t.Context(), m.Encode(false)))
	host := engine.NewHostModuleBuilder("stealthscan")
	for _, f := range compiled.ImportedFunctions() {
		if module, name, _ := f.Import(); module == "stealthscan" {
			idle := api.GoFunc(func(_ context.Context, stack []uint64) { clear(stack) })
			host.NewFunctionBuilder().WithGoFunction(idle, f.ParamTypes(), f.ResultTypes()).Export(name)
		}
	}
	must(host.Instantiate(t.Context()))
	return func() call {
		instance := must(engine.InstantiateModule(t.Context(), compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize")))
		run := func(name string, args ...uint64) uint64 {
			return must(instance.ExportedFunction(name).Call(t.Context(), args...))[0]
		}
		return func(export string, arg uint64, input ...[]byte) uint64 {
			joined := slices.Concat(input...)
			instance.Memory().Write(uint32(run("input", uint64(len(joined)))), joined)
			run("trace")
			if run(export, arg, uint64(len(joined))) != 0 {
				t.Fatalf("%s failed", export)
			}
			return run("trace")
		}
	}
}

// secrets draws them from a seed.
type secrets struct{ *rand.ChaCha8 }

func (s secrets) keys() stealth.Keys {
	var signature [64]byte
	_, _ = s.Read(signature[:])
	return stealth.DeriveKeys(&signature)
}

var stranger = secrets{rand.NewChaCha8([32]byte{0xff})}.keys()

func sign(run call, s secrets) uint64 {
	k := s.keys()
	return run("sign", 0, k.SpendingScalar[:], k.SpendingPub[:], []byte("a message"))
}

func fits(r *job.Record, k *stealth.Keys) bool {
	_, _, tagFits := stealth.Check(&r.R, &k.ViewingSeed, &k.SpendingPub, r.Tag)
	return tagFits
}

// matching derives an address from every announcement for each of some recipients. No tag or address fits, since matching may branch on that.
func matching(recipients int) func(call, secrets) uint64 {
	return func(run call, s secrets) uint64 {
		records := []job.Record{{R: stranger.SpendingPub, Scheme: 1}, {R: stranger.ViewingPub, Scheme: 1}, {R: stranger.ViewingPub, Scheme: 2}}
		var list []byte
		for range recipients {
			k := s.keys()
			for slices.ContainsFunc(records, func(r job.Record) bool { return fits(&r, &k) }) {
				k = s.keys()
			}
			for _, field := range []string{stealth.MetaAddress{Spending: k.SpendingPub, Viewing: k.ViewingPub}.String(), hex.EncodeToString(k.ViewingSeed[:])} {
				list = append(binary.LittleEndian.AppendUint32(list, uint32(len(field))), field...)
			}
		}
		run("load_keys", 0, list)
		return run("match_job", 0, job.Job{Tags: job.Ignore, End: recipients, Records: records}.Append(nil))
	}
}

var operations = map[string]func(call, secrets) uint64{
	"deriving": func(run call, s secrets) uint64 {
		k := s.keys()
		return run("derive_keys", 0, k.SpendingSeed[:], k.ViewingSeed[:])
	},
	"sending": func(run call, s secrets) uint64 {
		k := s.keys()
		return run("send", 0, stranger.SpendingPub[:], stranger.ViewingPub[:], k.ViewingSeed[:])
	},
	"the private scalar": func(run call, s secrets) uint64 {
		k := s.keys()
		return run("private_scalar", 0, k.SpendingScalar[:], k.ViewingSeed[:], stranger.ViewingPub[:])
	},
	"signing":          sign,
	"matching one key": matching(1),
	"matching 6 keys":  matching(6),
	"matching 64 keys": matching(64),
}

func distinctTraces(newInstance func() call, operation func(call, secrets) uint64, isScalar bool) int {
	traces := map[uint64]bool{}
	for seed := range byte(12) {
		run := newInstance()
		if isScalar {
			run("use_scalar_ladder", 0)
		}
		traces[operation(run, secrets{rand.NewChaCha8([32]byte{seed})})] = true
	}
	return len(traces)
}

func TestNoBranchOrAddressDependsOnASecret(t *testing.T) {
	newInstance := traced(t, public...)
	for name, operation := range operations {
		for _, isScalar := range []bool{false, true} {
			if count := distinctTraces(newInstance, operation, isScalar); count != 1 {
				t.Errorf("%s has %d traces (with the scalar ladder: %v)", name, count, isScalar)
			}
		}
	}
}

func TestTheTraceShowsCodeThatBranchesOnItsData(t *testing.T) {
	if count := distinctTraces(traced(t), sign, false); count != 12 {
		t.Errorf("verifying 12 signatures left %d traces", count)
	}
}
