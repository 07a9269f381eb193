// Package sizes says what each Go package adds to a module's download.
package sizes

import (
	"bytes"
	"cmp"
	"compress/flate"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Part is the code of a package, or the module's data.
type Part struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	// Compressed is what it adds to the compressed parts before it.
	Compressed int `json:"compressed"`
}

// The name section has "_" for each "/" and "-" of an import path.
var shorten = strings.NewReplacer("github.com_stealthscan_stealthscan_wasm_internal_", "", "github.com_stealthscan_stealthscan_", "", "filippo.io_", "")

// Of measures a module that has its functions' names. The largest part comes first.
func Of(m *wasmfile.Module) (parts []Part) {
	contents := map[string][]byte{}
	add := func(name string, data []byte) {
		if _, known := contents[name]; !known {
			parts = append(parts, Part{Name: name})
		}
		contents[name] = append(contents[name], data...)
	}
	for _, f := range m.Funcs {
		if pkg, _, inPackage := strings.Cut(shorten.Replace(f.Name), "."); inPackage {
			add(strings.ReplaceAll(strings.TrimSuffix(pkg, "_"), "_", "/"), f.Body)
		} else {
			add("main", f.Body)
		}
	}
	for _, segment := range m.Data {
		add("(data)", segment.Bytes)
	}
	var compressed bytes.Buffer
	compressor, _ := flate.NewWriter(&compressed, flate.BestCompression) // nothing here can fail
	for i, part := range parts {
		_, _ = compressor.Write(contents[part.Name])
		_ = compressor.Flush()
		parts[i].Bytes, parts[i].Compressed = len(contents[part.Name]), compressed.Len()
		compressed.Reset()
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(b.Compressed, a.Compressed) })
	return parts
}
