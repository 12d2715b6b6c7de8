//go:build !(amd64 || arm64) || purego || race

package core

import "unsafe"

func (*hasher) fused(*Table, batchOp, unsafe.Pointer, int, []bool) (done, hits int) { return 0, 0 }
