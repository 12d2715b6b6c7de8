//go:build !(amd64 || arm64) || purego || race

package core

import (
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

const useKernels, textsFetchBlocks = false, false

func (*hasher) hashGroups([]uint64, unsafe.Pointer) int { return 0 }

func nextLinesOfGroups(_, _ []uint64) int { return 0 }

func (*sorter) sortGroups([]uint64) int { return 0 }

func (*hasher) hashSomeTexts(_ []uint64, _, _ unsafe.Pointer, unhashed uint64, _ []asm.Block) uint64 {
	return unhashed
}

func hashKey(h *hasher, key unsafe.Pointer) uint64 { return hashKeyGo(h, key) }

func containsKey(f *anyFilter, key unsafe.Pointer) bool { return containsKeyGo(f, key) }

func addKey(f *anyFilter, key unsafe.Pointer) bool { return addKeyGo(f, key) }

func insertKey(f *anyFilter, key unsafe.Pointer) { insertKeyGo(f, key) }

func addKeyAtomic(f *anyFilter, key unsafe.Pointer) bool { return addKeyAtomicGo(f, key) }
