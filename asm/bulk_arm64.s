//go:build !purego && !race

#include "textflag.h"

// func countBlocks(blocks []Block) uint64
TEXT ·countBlocks(SB), NOSPLIT, $0-32
	MOVD blocks_base+0(FP), R0
	MOVD blocks_len+8(FP), R1
	VEOR V4.B16, V4.B16, V4.B16

block:
	VLD1.P  64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	VCNT    V0.B16, V0.B16
	VCNT    V1.B16, V1.B16
	VCNT    V2.B16, V2.B16
	VCNT    V3.B16, V3.B16
	VADD    V1.B16, V0.B16, V0.B16
	VADD    V3.B16, V2.B16, V2.B16
	VADD    V2.B16, V0.B16, V0.B16
	VUADDLV V0.B16, V0
	VADD    V0.D2, V4.D2, V4.D2
	SUB     $1, R1
	CBNZ    R1, block
	FMOVD   F4, ret+24(FP)
	RET

#define COMBINE(op) \
block: \
	VLD1   (R0), [V0.B16, V1.B16, V2.B16, V3.B16]; \
	VLD1.P 64(R2), [V4.B16, V5.B16, V6.B16, V7.B16]; \
	op     V4.B16, V0.B16, V0.B16; \
	op     V5.B16, V1.B16, V1.B16; \
	op     V6.B16, V2.B16, V2.B16; \
	op     V7.B16, V3.B16, V3.B16; \
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R0); \
	SUB    $1, R1; \
	CBNZ   R1, block

// func orBlocks(dst []Block, src *Block)
TEXT ·orBlocks(SB), NOSPLIT, $0-32
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD src+24(FP), R2
	COMBINE(VORR)
	RET

// func andBlocks(dst []Block, src *Block)
TEXT ·andBlocks(SB), NOSPLIT, $0-32
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD src+24(FP), R2
	COMBINE(VAND)
	RET
