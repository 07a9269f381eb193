package smallruntime

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// allowed lists the functions of package runtime that are known to work in the small one. A * is as in a file's name.
// Before you add one, read it: it must not depend on a goroutine's stack, the scheduler, Go's heap or a type's name.
var allowed = strings.Fields(`
	small* abort currentMemory growMemory fd_write random_get rand init init.* mapinitnoop
	mallocgc newobject newarray makeslice growslice convT convT16 convT32 convT64 convTstring convTslice convTnoptr
	memmove memclrNoHeapPointers memclrHasPointers typedmemclr typedmemmove typedslicecopy
	memequal memequal0 memequal8 memequal16 memequal32 memequal64 memequal128 memequal_varlen f32equal f64equal
	strequal cmpstring interequal ifaceeq nilinterequal efaceeq
	concatstrings concatstring[2-5] concatbytes concatbyte[2-5] slicebytetostring stringtoslicebyte rawstringtmp rawbyteslice decoderune
	memhash memhashFallback strhash strhashFallback mapaccess[12]_faststr mapassign_faststr mapdelete_faststr
	fmax64 fmin64 wasmDiv
	gopanic throw fatal __plainError_.Error sigpanic panicwrap goPanicIndex* goPanicSlice* panicdivide panicshift panicdottype[EI]
	panicunsafeslice* panicunsafestring* badmorestackg0 unreachableMethod chansend chanrecv
`)

// CheckAllowed refuses a finished module that has any other. The arguments are as for Check.
func CheckAllowed(reached []*wasmfile.Func, from map[*wasmfile.Func]*wasmfile.Func) error {
	for _, f := range reached {
		name, isRuntime := strings.CutPrefix(f.Name, "runtime.")
		fits := func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		}
		if isRuntime && !slices.ContainsFunc(allowed, fits) {
			return fmt.Errorf("the module reaches %s, which is not known to work in its runtime. Avoid it, or check it and list it in allowed.go:\n\t%s", f.Name, pathTo(f, from))
		}
	}
	return nil
}
