#include "textflag.h"

#define AHEAD 128

// func readLines(memory []byte, keys []uint64)
TEXT ·readLines(SB), NOSPLIT, $0-48
	MOVQ memory_base+0(FP), DI
	MOVQ memory_len+8(FP), R8
	MOVQ keys_base+24(FP), SI
	MOVQ keys_len+32(FP), CX
	MOVQ $-AHEAD, BX

next:
	LEAQ       AHEAD(BX), AX
	CMPQ       AX, CX
	JGE        read
	PREFETCHT0 2048(SI)(AX*8)
	MOVQ       (SI)(AX*8), AX
	MULQ       R8
	PREFETCHT0 (DI)(DX*1)

read:
	TESTQ   BX, BX
	JS      step
	MOVQ    (SI)(BX*8), AX
	MULQ    R8
	MOVBLZX (DI)(DX*1), AX

step:
	INCQ BX
	CMPQ BX, CX
	JL   next
	RET

// func prefetchAhead(memory []byte)
TEXT ·prefetchAhead(SB), NOSPLIT, $0-24
	MOVQ memory_base+0(FP), SI
	MOVQ memory_len+8(FP), CX

line:
	PREFETCHT0 6144(SI)
	ADDQ       $64, SI
	SUBQ       $64, CX
	JG         line
	RET
