//go:build !purego && !race

#include "go_asm.h"
#include "textflag.h"

// Registers:
//   R0 blocks   R1 their number   R2 codes   R3 hashes   R4 their number
//   R5 done     R6 fresh          R7 the multiplier that gives a hash's positions
//   R8 the key's positions        R9 its block           R10 its codes   R11 scratch
//   V0-V3 words   V4-V7 codes   V8-V11 the key's bit in each word
//   V16-V19 TBL indexes that give lane j byte j   V20 ones   V21 stuckZeros   V22 the bytes 0, 2, ... 14

// Go's assembler lacks these. USHL shifts by the signed low byte of each lane of Vm.
#define USHL_D2(m, n, d) WORD $(0x6ee04400 | (m<<16) | (n<<5) | d)
#define USHL_B8(m, n, d) WORD $(0x2e204400 | (m<<16) | (n<<5) | d)
#define CMHI_B8(m, n, d) WORD $(0x2e203400 | (m<<16) | (n<<5) | d)
#define NEG_B8(n, d) WORD $(0x2e20b800 | (n<<5) | d)

DATA constants<>+0(SB)/8, $0
DATA constants<>+8(SB)/8, $1
DATA constants<>+16(SB)/8, $2
DATA constants<>+24(SB)/8, $3
DATA constants<>+32(SB)/8, $4
DATA constants<>+40(SB)/8, $5
DATA constants<>+48(SB)/8, $6
DATA constants<>+56(SB)/8, $7
DATA constants<>+64(SB)/8, $1
DATA constants<>+72(SB)/8, $const_stuckZeros
DATA constants<>+80(SB)/8, $0x0e0c0a0806040200
GLOBL constants<>(SB), RODATA|NOPTR, $88

#define BEGIN \
	MOVD   blocks_base+0(FP), R0; \
	MOVD   blocks_len+8(FP), R1; \
	MOVD   codes_base+24(FP), R2; \
	MOVD   hashes_base+48(FP), R3; \
	MOVD   hashes_len+56(FP), R4; \
	MOVD   ZR, R5; \
	MOVD   $0x9e3779b97f4a7c15, R7; \
	MOVD   $constants<>(SB), R11; \
	VLD1.P 64(R11), [V16.B16, V17.B16, V18.B16, V19.B16]; \
	VLD3R  (R11), [V20.D2, V21.D2, V22.D2]

#define BIT_MASKS(indexes, masks, number) \
	VTBL indexes.B16, [V12.B16], masks.B16; \
	USHL_D2(number, 20, number)

// LOAD_KEY loads the next hash's words and codes, and makes its bits.
#define LOAD_KEY \
	MOVD  (R3)(R5<<3), R8; \
	UMULH R1, R8, R11; \
	ADD   R11<<6, R0, R9; \
	ADD   R11<<6, R2, R10; \
	VLD1  (R9), [V0.D2, V1.D2, V2.D2, V3.D2]; \
	VLD1  (R10), [V4.D2, V5.D2, V6.D2, V7.D2]; \
	MUL   R7, R8; \
	AND   $0x3f3f3f3f3f3f3f3f, R8; \
	FMOVD R8, F12; \
	BIT_MASKS(V16, V8, 8); \
	BIT_MASKS(V17, V9, 9); \
	BIT_MASKS(V18, V10, 10); \
	BIT_MASKS(V19, V11, 11)

#define STORE_KEY \
	VST1 [V0.D2, V1.D2, V2.D2, V3.D2], (R9); \
	VST1 [V4.D2, V5.D2, V6.D2, V7.D2], (R10); \
	ADD  $1, R5

// FOLD combines the eight lanes of four vectors into R11.
#define FOLD(operation, a, b, c, d) \
	operation a.B16, b.B16, V12.B16; \
	operation c.B16, d.B16, V13.B16; \
	operation V13.B16, V12.B16, V12.B16; \
	VEXT      $8, V12.B16, V12.B16, V13.B16; \
	operation V13.B16, V12.B16, V12.B16; \
	FMOVD     F12, R11

#define COUNT_BELOW(words, masks, counts) \
	VSUB V20.D2, masks.D2, counts.D2; \
	VAND words.B16, counts.B16, counts.B16; \
	VCNT counts.B16, counts.B16

// ADD_PAIRS takes counts of bytes in V24-V27. It leaves those of 16 bits in V28 and V29, and of 32 in V30.
#define ADD_PAIRS \
	VADDP V25.B16, V24.B16, V28.B16; \
	VADDP V27.B16, V26.B16, V29.B16; \
	VADDP V29.B16, V28.B16, V30.B16

// PICK_HALF moves each index in V31 to the upper half, if the lower has fewer
// ones (V12) than the rank (V23). Those ones then come off the rank.
#define PICK_HALF \
	CMHI_B8(12, 23, 13); \
	VAND V13.B8, V12.B8, V12.B8; \
	VSUB V12.B8, V23.B8, V23.B8; \
	VSUB V13.B8, V31.B8, V31.B8

// TRY_BITS takes so many more low bits of each byte in V15, if they still hold
// fewer ones than the rank. V24 is the number of bits that are not taken.
#define TRY_BITS(count) \
	VMOVI $count, V12.B8; \
	VSUB  V12.B8, V24.B8, V12.B8; \
	USHL_B8(12, 15, 13); \
	VCNT  V13.B8, V13.B8; \
	CMHI_B8(13, 23, 13); \
	VBIT  V13.B8, V12.B8, V24.B8

// FIND_RUNS leaves in byte j of V14 where the run of the key's bit starts in code j,
// and its negative in V15. With n set bits below the key's, that is just past the
// code's nth one. A binary search finds it in all eight codes at once, first in a
// tree of counts down to a byte, and then in that byte.
#define FIND_RUNS \
	COUNT_BELOW(V0, V8, V24); \
	COUNT_BELOW(V1, V9, V25); \
	COUNT_BELOW(V2, V10, V26); \
	COUNT_BELOW(V3, V11, V27); \
	ADD_PAIRS; \
	VADDP V30.B16, V30.B16, V23.B16; \
	VCMTST V23.B8, V23.B8, V14.B8; \
	VCNT  V4.B16, V24.B16; \
	VCNT  V5.B16, V25.B16; \
	VCNT  V6.B16, V26.B16; \
	VCNT  V7.B16, V27.B16; \
	ADD_PAIRS; \
	VMOV  V22.B8, V31.B8; \
	VTBL  V31.B8, [V30.B16], V12.B8; \
	PICK_HALF; \
	VADD  V31.B8, V31.B8, V31.B8; \
	VTBL  V31.B8, [V28.B16, V29.B16], V12.B8; \
	PICK_HALF; \
	VADD  V31.B8, V31.B8, V31.B8; \
	VTBL  V31.B8, [V24.B16, V25.B16, V26.B16, V27.B16], V12.B8; \
	PICK_HALF; \
	VTBL  V31.B8, [V4.B16, V5.B16, V6.B16, V7.B16], V15.B8; \
	VMOVI $8, V24.B8; \
	VSUB  V14.B8, V24.B8, V14.B8; /* 8, and 1 more to step past the one, unless n is 0 */ \
	VSHL  $5, V31.B8, V31.B8; \
	VUSRA $2, V31.B8, V14.B8; /* and the bits of the code's earlier bytes */ \
	TRY_BITS(4); \
	TRY_BITS(2); \
	TRY_BITS(1); \
	VSUB  V24.B8, V14.B8, V14.B8; \
	NEG_B8(14, 15)

// SPLIT leaves two runs' starts in V24, and their codes from there on in V25.
#define SPLIT(indexes, codesNumber) \
	VTBL indexes.B16, [V14.B16], V24.B16; \
	VTBL indexes.B16, [V15.B16], V25.B16; \
	USHL_D2(25, codesNumber, 25)

// INSERT is insertBits for two words. It leaves 1 in the lane of masks where a bit was clear.
#define INSERT(words, codes, masks) \
	VCMTST masks.D2, words.D2, V26.D2; \
	VORR   masks.B16, words.B16, words.B16; \
	VADD   V20.D2, V26.D2, masks.D2; \
	VORR   masks.B16, V25.B16, V26.B16; \
	VCMTST V21.D2, V26.D2, V26.D2; \
	VADD   masks.D2, V25.D2, V25.D2; \
	VAND   V26.B16, V25.B16, V25.B16; \
	USHL_D2(24, 25, 25); \
	VADD   V25.D2, codes.D2, codes.D2

// DELETE is deleteBits for two words.
#define DELETE(words, codes, masks) \
	VCMTST V20.D2, V25.D2, V26.D2; \
	VAND   masks.B16, V26.B16, V26.B16; \
	VEOR   V26.B16, words.B16, words.B16; \
	VCMTST V21.D2, V25.D2, V26.D2; \
	VUSHR  $1, V25.D2, V27.D2; \
	VSUB   V27.D2, V25.D2, V25.D2; \
	VAND   V26.B16, V25.B16, V25.B16; \
	USHL_D2(24, 25, 25); \
	VSUB   V25.D2, codes.D2, codes.D2

#define EACH_PAIR(change) \
	SPLIT(V16, 4); \
	change(V0, V4, V8); \
	SPLIT(V17, 5); \
	change(V1, V5, V9); \
	SPLIT(V18, 6); \
	change(V2, V6, V10); \
	SPLIT(V19, 7); \
	change(V3, V7, V11)

// func raiseCodes(blocks, codes []asm.Block, hashes []uint64) (done, fresh int)
TEXT ·raiseCodes(SB), NOSPLIT, $0-88
	BEGIN
	MOVD ZR, R6
	B    more

next:
	LOAD_KEY
	FOLD(VORR, V4, V5, V6, V7)
	TBNZ $63, R11, stop
	FIND_RUNS
	EACH_PAIR(INSERT)
	STORE_KEY
	FOLD(VORR, V8, V9, V10, V11)
	ADD  R11, R6

more:
	CMP R4, R5
	BLT next

stop:
	MOVD R5, done+72(FP)
	MOVD R6, fresh+80(FP)
	RET

// func lowerCodes(blocks, codes []asm.Block, hashes []uint64) (done int)
TEXT ·lowerCodes(SB), NOSPLIT, $0-80
	BEGIN
	B more

next:
	LOAD_KEY
	MOVD   (R10), R11
	EOR    $const_sideMark, R11
	CBZ    R11, stop
	VCMTST V8.D2, V0.D2, V24.D2
	VCMTST V9.D2, V1.D2, V25.D2
	VCMTST V10.D2, V2.D2, V26.D2
	VCMTST V11.D2, V3.D2, V27.D2
	FOLD(VAND, V24, V25, V26, V27)
	CBZ    R11, stop
	FIND_RUNS
	EACH_PAIR(DELETE)
	STORE_KEY

more:
	CMP R4, R5
	BLT next

stop:
	MOVD R5, done+72(FP)
	RET
