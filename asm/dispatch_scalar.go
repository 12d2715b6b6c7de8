//go:build !amd64 || purego || race

package asm

// Only amd64 has kernels for these. Without 64-bit multiplication in vectors, the compiler's
// loops are as fast, so these do no keys and leave them all to the caller.

func mapGroups(_, _ []uint64, _ *IntHasher) int { return 0 }

func keepGroups([]uint64, []bool, []uint64, []uint32) (n, next int) { return 0, 0 }
