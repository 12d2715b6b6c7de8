//go:build !purego && !race

#include "textflag.h"

// func orBroken(want *atomic.Uint64, word, canary, last *uint64, found bool) bool
TEXT ·orBroken(SB), NOSPLIT, $0-41
	MOVD  want+0(FP), R0
	MOVD  word+8(FP), R1
	MOVD  canary+16(FP), R2
	MOVD  last+24(FP), R5
	MOVBU found+32(FP), R3
	LSR   $1, R3, R4       // zero, but not before the bits have been read
	MOVD  (R0)(R4), R0
	MOVD  (R1)(R4), R1
	MOVD  (R2)(R4), R2
	MOVD  (R5)(R4), R5
	EOR   R2, R1
	CMP   R0, R1
	CCMP  EQ, R5, $0, $4   // Z is set if the words differ, or the last is zero
	CSET  EQ, R0
	ORR   R3, R0
	MOVB  R0, ret+40(FP)
	RET
