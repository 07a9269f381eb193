// Package subset refuses source that the passes would compile wrongly, where nothing in the compiled code shows that.
package subset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
)

// ListFields are those that Check needs of each package, for the -json flag of go list -deps -export.
const ListFields = "ImportPath,Dir,GoFiles,Export,Standard"

type listed struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
	Standard                bool
}

// Check takes the output of go list, and checks every package there that is not Go's own.
func Check(listing []byte) error {
	exports := map[string]string{}
	positions := token.NewFileSet()
	imports := importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var problems []error
	// A package is listed after all that it imports.
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var pkg listed
		if err := decoder.Decode(&pkg); err != nil {
			return err
		}
		exports[pkg.ImportPath] = pkg.Export
		if !pkg.Standard {
			problems = append(problems, checkPackage(&pkg, positions, imports))
		}
	}
	return errors.Join(problems...)
}

func checkPackage(pkg *listed, positions *token.FileSet, imports types.Importer) error {
	var files []*ast.File
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Importer: imports, Sizes: types.SizesFor("gc", "wasm")}
	checked, err := config.Check(pkg.ImportPath, positions, files, info)
	if err != nil {
		return err
	}

	var problems []error
	for _, name := range checked.Scope().Names() {
		global, isVariable := checked.Scope().Lookup(name).(*types.Var)
		if isVariable && holds(global.Type(), isPointer) && holds(global.Type(), mayBeSecret) {
			problems = append(problems, fmt.Errorf("%s: the global %s holds both a pointer and room for a secret, whose words the collector would branch on. Put one of them behind a pointer",
				positions.Position(global.Pos()), name))
		}
	}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if call, isCall := node.(*ast.CallExpr); isCall && movesPointer(call, info) {
				problems = append(problems, fmt.Errorf("%s: the module cannot use arithmetic on a pointer, since a pass takes it that none moves down. Index a slice",
					positions.Position(call.Pos())))
			}
		}
	}
	return errors.Join(problems...)
}

// movesPointer reports whether a call is of unsafe.Add, or makes a pointer of a number.
func movesPointer(call *ast.CallExpr, info *types.Info) bool {
	callee := ast.Unparen(call.Fun)
	if selector, isQualified := callee.(*ast.SelectorExpr); isQualified {
		callee = selector.Sel
	}
	if name, isName := callee.(*ast.Ident); isName && info.Uses[name] == types.Unsafe.Scope().Lookup("Add") {
		return true
	}
	isBasic := func(e ast.Expr, kind types.BasicKind) bool { return info.TypeOf(e).Underlying() == types.Typ[kind] }
	return info.Types[call.Fun].IsType() && isBasic(call.Fun, types.UnsafePointer) && isBasic(call.Args[0], types.Uintptr)
}

// holds reports whether a value of a type has, within its own bytes, a part that passes a test.
func holds(t types.Type, passes func(types.Type) bool) bool {
	switch inner := t.Underlying().(type) {
	case *types.Struct:
		for field := range inner.Fields() {
			if holds(field.Type(), passes) {
				return true
			}
		}
		return false
	case *types.Array:
		return passes(inner) || inner.Len() > 0 && holds(inner.Elem(), passes)
	default:
		return passes(inner)
	}
}

func isPointer(t types.Type) bool {
	switch t := t.(type) {
	case *types.Basic:
		return t.Kind() == types.String || t.Kind() == types.UnsafePointer
	case *types.Array:
		return false
	}
	return true
}

// mayBeSecret goes by the shape that every key, scalar and field element has: an array of numbers, of 32 bytes or more.
func mayBeSecret(t types.Type) bool {
	const keySize = 32
	array, isArray := t.(*types.Array)
	return isArray && !holds(array, isPointer) && types.SizesFor("gc", "wasm").Sizeof(array) >= keySize
}
