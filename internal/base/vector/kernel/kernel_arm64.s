//go:build !purego

#include "textflag.h"

// Instructions that Go's assembler lacks. Their operands are the numbers of vector registers, the destination last.
#define OP(code, m, n, d) WORD $(code | (m)<<16 | (n)<<5 | (d))
#define SMULL_8H(m, n, d) OP(0x0e20c000, m, n, d)
#define SMULL2_8H(m, n, d) OP(0x4e20c000, m, n, d)
#define SADALP_4S(n, d) OP(0x4e606800, 0, n, d)
#define SDOT_4S(m, n, d) OP(0x4e809400, m, n, d)
#define FMUL_4S(m, n, d) OP(0x6e20dc00, m, n, d)
#define FADD_4S(m, n, d) OP(0x4e20d400, m, n, d)
#define FSUB_4S(m, n, d) OP(0x4ea0d400, m, n, d)

// Every kernel reads 64 bytes at R0 into V0-V3 and as many at R1 into V4-V7, counts down R2, and sums in V16-V19.
#define CLEAR_SUMS \
	VEOR V16.B16, V16.B16, V16.B16 \
	VEOR V17.B16, V17.B16, V17.B16 \
	VEOR V18.B16, V18.B16, V18.B16 \
	VEOR V19.B16, V19.B16, V19.B16

#define LOAD_BLOCK \
	VLD1.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16] \
	VLD1.P 64(R1), [V4.B16, V5.B16, V6.B16, V7.B16]

#define BEGIN_FLOATS \
	MOVD a_base+0(FP), R0  \
	MOVD a_len+8(FP), R2   \
	MOVD b_base+24(FP), R1 \
	CLEAR_SUMS

#define ADD_PRODUCT(a, b, sum) \
	FMUL_4S(a, b, a) \
	FADD_4S(a, sum, sum)

#define ADD_SQUARED_DIFFERENCE(a, b, sum) \
	FSUB_4S(a, b, a) \
	ADD_PRODUCT(a, a, sum)

#define END_FLOATS(next) \
	SUBS  $16, R2                      \
	BNE   next                         \
	FADD_4S(18, 16, 16)                \
	FADD_4S(19, 17, 17)                \
	FADD_4S(17, 16, 16)                \
	VEXT  $8, V16.B16, V16.B16, V0.B16 \
	FADD_4S(0, 16, 16)                 \
	VEXT  $4, V16.B16, V16.B16, V0.B16 \
	FADDS F16, F0

// The kernels on rows keep the arena in R8, the current and the last of rows in R9 and R10, out in R7, and the row to prefetch in R11.
#define BEGIN_ROWS \
	MOVD arena+0(FP), R8      \
	MOVD codes_base+8(FP), R5 \
	MOVD codes_len+16(FP), R6 \
	MOVD rows_base+32(FP), R9 \
	MOVD rows_len+40(FP), R10 \
	SUB  $1, R10              \
	ADD  R10<<3, R9, R10      \
	MOVD out_base+56(FP), R7

#define BEGIN_ROW \
	MOVD (R9), R0          \
	ADD  R8, R0            \
	MOVD R5, R1            \
	MOVD R6, R2            \
	ADD  $16, R9, R11      \
	CMP  R10, R11          \
	CSEL HI, R10, R11, R11 \
	MOVD (R11), R11        \
	ADD  R8, R11           \
	CLEAR_SUMS

#define END_BLOCK_AND_ROW(block, row) \
	PRFM   (R11), PLDL1KEEP       \
	ADD    $64, R11               \
	SUBS   $64, R2                \
	BNE    block                  \
	VADD   V17.S4, V16.S4, V16.S4 \
	VADD   V19.S4, V18.S4, V18.S4 \
	VADD   V18.S4, V16.S4, V16.S4 \
	VADDV  V16.S4, V16            \
	VMOV   V16.S[0], R3           \
	MOVW.P R3, 4(R7)              \
	ADD    $8, R9                 \
	CMP    R10, R9                \
	BLS    row

#define MULTIPLY_BYTES(a, b, sum) \
	SMULL_8H(a, b, 20)  \
	SMULL2_8H(a, b, 21) \
	SADALP_4S(20, sum)  \
	SADALP_4S(21, sum)

TEXT ·dotsNEON(SB), NOSPLIT, $0-80
	BEGIN_ROWS

row:
	BEGIN_ROW

block:
	LOAD_BLOCK
	MULTIPLY_BYTES(0, 4, 16)
	MULTIPLY_BYTES(1, 5, 17)
	MULTIPLY_BYTES(2, 6, 18)
	MULTIPLY_BYTES(3, 7, 19)
	END_BLOCK_AND_ROW(block, row)
	RET

TEXT ·dotsSDOT(SB), NOSPLIT, $0-80
	BEGIN_ROWS

row:
	BEGIN_ROW

block:
	LOAD_BLOCK
	SDOT_4S(0, 4, 16)
	SDOT_4S(1, 5, 17)
	SDOT_4S(2, 6, 18)
	SDOT_4S(3, 7, 19)
	END_BLOCK_AND_ROW(block, row)
	RET

#define COUNT_DIFFERENCES(a, b) \
	VEOR b, a, a \
	VCNT a, a

TEXT ·hammingsNEON(SB), NOSPLIT, $0-80
	BEGIN_ROWS

row:
	BEGIN_ROW

block:
	LOAD_BLOCK
	COUNT_DIFFERENCES(V0.B16, V4.B16)
	COUNT_DIFFERENCES(V1.B16, V5.B16)
	COUNT_DIFFERENCES(V2.B16, V6.B16)
	COUNT_DIFFERENCES(V3.B16, V7.B16)
	VADD    V1.B16, V0.B16, V0.B16
	VADD    V3.B16, V2.B16, V2.B16
	VADD    V2.B16, V0.B16, V0.B16
	VUADDLV V0.B16, V0
	VADD    V0.S4, V16.S4, V16.S4
	END_BLOCK_AND_ROW(block, row)
	RET

TEXT ·dotNEON(SB), NOSPLIT, $0-52
	BEGIN_FLOATS

next:
	LOAD_BLOCK
	ADD_PRODUCT(0, 4, 16)
	ADD_PRODUCT(1, 5, 17)
	ADD_PRODUCT(2, 6, 18)
	ADD_PRODUCT(3, 7, 19)
	END_FLOATS(next)
	FMOVS F0, ret+48(FP)
	RET

TEXT ·squaredDistanceNEON(SB), NOSPLIT, $0-52
	BEGIN_FLOATS

next:
	LOAD_BLOCK
	ADD_SQUARED_DIFFERENCE(0, 4, 16)
	ADD_SQUARED_DIFFERENCE(1, 5, 17)
	ADD_SQUARED_DIFFERENCE(2, 6, 18)
	ADD_SQUARED_DIFFERENCE(3, 7, 19)
	END_FLOATS(next)
	FMOVS F0, ret+48(FP)
	RET
