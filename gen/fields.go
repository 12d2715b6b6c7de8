package main

import (
	"go/constant"
	"go/types"
	"log"
	"os"
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"golang.org/x/tools/go/packages"
)

// This file lets a kernel name Go's fields and constants in place of their offsets and values.
// For example, valueAt(r, "Table").field("Lines").Mem is that field of the Table that register r
// points to. After a change to such a type, run `make generate`.

// target is the Go package that the kernels are for. Its real declarations give
// every offset and constant that they share with it.
var target *packages.Package

func loadPackage(dir string) *packages.Package {
	config := &packages.Config{
		Mode: packages.NeedTypes | packages.NeedTypesSizes | packages.NeedSyntax,
		Dir:  dir,
		Env:  append(os.Environ(), "GOARCH=amd64"),
	}
	loaded, err := packages.Load(config, ".")
	if err != nil {
		log.Fatal(err)
	}
	return loaded[0]
}

// cachedBlocks is mem.CachedBlocks. Package mem is loaded apart, since not every target imports it.
var cachedBlocks = sync.OnceValue(func() int {
	return intValue(loadPackage("../internal/mem").Types.Scope().Lookup("CachedBlocks"))
})

// declared finds a declaration in the target, or else in a package that it imports.
func declared(name string) types.Object {
	for _, pkg := range append([]*types.Package{target.Types}, target.Types.Imports()...) {
		if object := pkg.Scope().Lookup(name); object != nil {
			return object
		}
	}
	log.Fatalf("no declaration of %s: %v", name, target.Errors)
	return nil
}

// constantOf returns an integer constant of the target.
func constantOf(name string) int { return intValue(declared(name)) }

func intValue(declaration types.Object) int {
	value, _ := constant.Int64Val(declaration.(*types.Const).Val())
	return int(value)
}

// value is a Go value in memory.
type value struct {
	Mem
	goType types.Type
}

func (v value) size() int { return int(target.TypesSizes.Sizeof(v.goType)) }

// valueAt returns the value that a register points to, of one of the target's types.
func valueAt(pointer reg.Register, typeName string) value {
	return value{Mem{Base: pointer}, declared(typeName).Type()}
}

// field selects a field, which may be promoted from an embedded struct. To go through a
// pointer, call follow.
func (v value) field(name string) value {
	for _, pkg := range append(target.Types.Imports(), target.Types) {
		found, path, indirect := types.LookupFieldOrMethod(v.goType, false, pkg, name)
		if _, isField := found.(*types.Var); !isField || indirect {
			continue
		}
		for _, i := range path {
			var fields []*types.Var
			for field := range v.goType.Underlying().(*types.Struct).Fields() {
				fields = append(fields, field)
			}
			v = value{v.Offset(int(target.TypesSizes.Offsetsof(fields)[i])), fields[i].Type()}
		}
		return v
	}
	log.Fatalf("%s has no field %s", v.goType, name)
	return v
}

// follow loads a pointer into a register, and returns what it points to.
func (v value) follow() value {
	pointer := GP64()
	MOVQ(v.Mem, pointer)
	return value{Mem{Base: pointer}, v.goType.Underlying().(*types.Pointer).Elem()}
}

func sizeOf(typeName string) int { return int(target.TypesSizes.Sizeof(declared(typeName).Type())) }
