//go:build !purego && !race

#include "go_asm.h"
#include "textflag.h"

// TBL indexes of the top byte of each of eight words.
DATA topBytes<>+0(SB)/8, $0x3f372f271f170f07
GLOBL topBytes<>(SB), RODATA|NOPTR, $8

#define EXAMINE_CONSTANTS \
	MOVD  $topBytes<>(SB), R10; \
	FMOVD (R10), F16; \
	MOVD  $0x0102040810204080, R12

// GATHER packs the low bit of each of r's bytes into one byte.
#define GATHER(r) \
	AND $0x0101010101010101, r; \
	MUL R12, r; \
	LSR $56, r

// EXAMINE leaves the parities of the row in R8 in R10, and the threshold in R11,
// for the block at R9.
#define EXAMINE \
	VLD1  (R9), [V0.B16, V1.B16, V2.B16, V3.B16]; \
	VDUP  R8, V4.D2; \
	VTBL  V16.B8, [V0.B16, V1.B16, V2.B16, V3.B16], V5.B8; \
	VAND  V4.B16, V0.B16, V0.B16; \
	VAND  V4.B16, V1.B16, V1.B16; \
	VAND  V4.B16, V2.B16, V2.B16; \
	VAND  V4.B16, V3.B16, V3.B16; \
	VCNT  V0.B16, V0.B16; \
	VCNT  V1.B16, V1.B16; \
	VCNT  V2.B16, V2.B16; \
	VCNT  V3.B16, V3.B16; \
	VADDP V1.B16, V0.B16, V0.B16; \
	VADDP V3.B16, V2.B16, V2.B16; \
	VADDP V2.B16, V0.B16, V0.B16; \
	VADDP V0.B16, V0.B16, V0.B16; \
	FMOVD F0, R10; \
	FMOVD F5, R11; \
	LSR   $7, R11; \
	GATHER(R10); \
	GATHER(R11)

// func examine(b *asm.Block, row uint64) (parities, threshold uint8)
TEXT ·examine(SB), NOSPLIT, $0-18
	MOVD b+0(FP), R9
	MOVD row+8(FP), R8
	EXAMINE_CONSTANTS
	EXAMINE
	MOVB R10, parities+16(FP)
	MOVB R11, threshold+17(FP)
	RET

// func probe(blocks []asm.Block, hashes []uint64, passed, bumped *byte)
TEXT ·probe(SB), NOSPLIT, $0-64
	MOVD blocks_base+0(FP), R0
	MOVD blocks_len+8(FP), R1
	MOVD hashes_base+24(FP), R2
	MOVD hashes_len+32(FP), R3
	MOVD passed+48(FP), R4
	MOVD bumped+56(FP), R5
	ADD  R3<<3, R2, R3
	SUB  $8, R3                  // the last hash
	MOVD $const_rowMixer, R13
	MOVD $const_fingerprintMixer, R14
	EXAMINE_CONSTANTS

eight:
	MOVD $0, R6                  // matched
	MOVD $0, R7                  // bumped
	MOVD $1, R15                 // this key's bit

key:
	ADD    $(8*const_prefetchDistance), R2, R9
	CMP    R3, R9
	CSEL   HI, R3, R9, R9
	MOVD   (R9), R9
	UMULH  R1, R9, R9
	ADD    R9<<6, R0, R9
	PRFM   (R9), PLDL1KEEP
	MOVD.P 8(R2), R16
	UMULH  R1, R16, R9
	ADD    R9<<6, R0, R9
	MUL    R13, R16, R8
	LSR    $1, R8
	EXAMINE
	MUL    R14, R16, R8
	CMP    R8>>56, R10
	CSEL   EQ, R15, ZR, R10
	ORR    R10, R6
	AND    $255, R16
	ADD    $1, R16, R8
	SUB    R8>>8, R16            // the rank
	CMP    R11, R16
	CSEL   LO, R15, ZR, R11
	ORR    R11, R7
	LSL    $1, R15
	TBZ    $8, R15, key
	BIC    R7, R6
	MOVB.P R6, 1(R4)
	MOVB.P R7, 1(R5)
	CMP    R3, R2
	BLS    eight
	RET

// func prefetchWords(base *uint64, starts []uint64, words uint64)
TEXT ·prefetchWords(SB), NOSPLIT, $0-40
	MOVD base+0(FP), R0
	MOVD starts_base+8(FP), R1
	MOVD starts_len+16(FP), R2
	MOVD words+32(FP), R3
	SUB  $1, R3

start:
	MOVD.P 8(R1), R4
	ADD    R4<<3, R0, R4
	ADD    R3<<3, R4, R5

line:
	PRFM (R4), PLDL2KEEP
	ADD  $64, R4
	CMP  R5, R4
	BLO  line
	PRFM (R5), PLDL2KEEP
	SUBS $1, R2
	BNE  start
	RET

// In the solver, four vectors hold one number for each of the eight blocks.
#define ROW [V0.D2, V1.D2, V2.D2, V3.D2]
#define SUM [V4.D2, V5.D2, V6.D2, V7.D2]
#define MASK [V16.D2, V17.D2, V18.D2, V19.D2]
#define TERM [V20.D2, V21.D2, V22.D2, V23.D2]

// MEETS turns MASK to all ones in the lanes where it shares a bit with ROW.
#define MEETS \
	VCMTST V0.D2, V16.D2, V16.D2; \
	VCMTST V1.D2, V17.D2, V17.D2; \
	VCMTST V2.D2, V18.D2, V18.D2; \
	VCMTST V3.D2, V19.D2, V19.D2

// ADD_IF XORs into a to d the next numbers at from, in the lanes of MASK.
#define ADD_IF(from, a, b, c, d) \
	VLD1.P 64(from), TERM; \
	VAND   V16.B16, V20.B16, V20.B16; \
	VAND   V17.B16, V21.B16, V21.B16; \
	VAND   V18.B16, V22.B16, V22.B16; \
	VAND   V19.B16, V23.B16, V23.B16; \
	VEOR   V20.B16, a.B16, a.B16; \
	VEOR   V21.B16, b.B16, b.B16; \
	VEOR   V22.B16, c.B16, c.B16; \
	VEOR   V23.B16, d.B16, d.B16

#define LOWEST_BIT(row, bit) \
	VSUB row.D2, V31.D2, bit.D2; \
	VAND row.B16, bit.B16, bit.B16

// func solve(s *Systems, words int)
TEXT ·solve(SB), NOSPLIT, $0-16
	MOVD s+0(FP), R0
	ADD  $Systems_Rows, R0, R1
	ADD  $Systems_Fingerprints, R0, R2
	ADD  $Systems_pivots, R0, R3
	ADD  $(64*64), R3, R4        // past the last pivot
	VEOR V31.B16, V31.B16, V31.B16

	// Take from each row the rows before it whose pivots it has.
forward:
	VLD1 (R1), ROW
	VLD1 (R2), SUM
	ADD  $Systems_Rows, R0, R5
	ADD  $Systems_Fingerprints, R0, R6
	ADD  $Systems_pivots, R0, R7
	B    reduced

reduce:
	VLD1.P 64(R7), MASK
	MEETS
	ADD_IF(R5, V0, V1, V2, V3)
	ADD_IF(R6, V4, V5, V6, V7)

reduced:
	CMP    R3, R7
	BLO    reduce
	LOWEST_BIT(V0, V16)
	LOWEST_BIT(V1, V17)
	LOWEST_BIT(V2, V18)
	LOWEST_BIT(V3, V19)
	VST1.P ROW, 64(R1)
	VST1.P SUM, 64(R2)
	VST1.P MASK, 64(R3)
	CMP    R4, R3
	BLO    forward

	// Turn each fingerprint into the values of its row's pivot, the last first.
	MOVD $64, R8

backward:
	MOVD R2, R6
	MOVD R3, R7
	SUB  $64, R1
	SUB  $64, R2
	SUB  $64, R3
	VLD1 (R1), ROW
	VLD1 (R2), SUM
	B    substituted

substitute:
	VLD1.P 64(R7), MASK
	MEETS
	ADD_IF(R6, V4, V5, V6, V7)

substituted:
	CMP  R4, R7
	BLO  substitute
	VST1 SUM, (R2)
	SUBS $1, R8
	BNE  backward

	// Word j has the pivots whose values have bit j.
	MOVD words+8(FP), R8
	ADD  $Systems_words, R0, R1
	MOVD $1, R9

word:
	VDUP R9, V0.D2
	VDUP R9, V1.D2
	VDUP R9, V2.D2
	VDUP R9, V3.D2
	VDUP ZR, V4.D2
	VDUP ZR, V5.D2
	VDUP ZR, V6.D2
	VDUP ZR, V7.D2
	MOVD R2, R6
	MOVD R3, R7

collect:
	VLD1.P 64(R6), MASK
	MEETS
	ADD_IF(R7, V4, V5, V6, V7)
	CMP    R4, R7
	BLO    collect
	VST1.P SUM, 64(R1)
	LSL    $1, R9
	SUBS   $1, R8
	BNE    word
	RET
