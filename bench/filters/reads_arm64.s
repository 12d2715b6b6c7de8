#include "textflag.h"

#define AHEAD 64

// func readLines(memory []byte, keys []uint64)
TEXT ·readLines(SB), NOSPLIT, $0-48
	MOVD memory_base+0(FP), R0
	MOVD memory_len+8(FP), R1
	MOVD keys_base+24(FP), R2
	MOVD keys_len+32(FP), R3
	MOVD $-AHEAD, R4

next:
	ADD   $AHEAD, R4, R5
	CMP   R3, R5
	BGE   read
	MOVD  (R2)(R5<<3), R5
	UMULH R1, R5
	ADD   R0, R5
	PRFM  (R5), PLDL1KEEP

read:
	TBNZ  $63, R4, step
	MOVD  (R2)(R4<<3), R5
	UMULH R1, R5
	MOVBU (R0)(R5), R5

step:
	ADD $1, R4
	CMP R3, R4
	BLT next
	RET

// func prefetchAhead(memory []byte)
TEXT ·prefetchAhead(SB), NOSPLIT, $0-24
	MOVD memory_base+0(FP), R0
	MOVD memory_len+8(FP), R1
	ADD  $6144, R0

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGT  line
	RET
