//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The number of set bits in each value of a nibble.
DATA nibbleCounts<>+0(SB)/8, $0x0302020102010100
DATA nibbleCounts<>+8(SB)/8, $0x0403030203020201
GLOBL nibbleCounts<>(SB), RODATA|NOPTR, $16

// COUNT adds the bit counts of 32 bytes to the bytes of Y0.
#define COUNT(offset) \
	VMOVDQU offset(SI), Y1 \
	VPSRLW  $4, Y1, Y2     \
	VPAND   Y14, Y1, Y1    \
	VPAND   Y14, Y2, Y2    \
	VPSHUFB Y1, Y13, Y1    \
	VPSHUFB Y2, Y13, Y2    \
	VPADDB  Y1, Y2, Y1     \
	VPADDB  Y1, Y0, Y0

// func countAVX2(b []byte) int
TEXT ·countAVX2(SB), NOSPLIT, $0-32
	MOVQ           b_base+0(FP), SI
	MOVQ           b_len+8(FP), CX
	VBROADCASTI128 nibbleCounts<>(SB), Y13
	MOVQ           $0x0f, AX
	VMOVQ          AX, X14
	VPBROADCASTB   X14, Y14
	VPXOR          Y11, Y11, Y11
	VPXOR          Y12, Y12, Y12

stripe:
	VPXOR   Y0, Y0, Y0
	COUNT(0)
	COUNT(32)
	COUNT(64)
	COUNT(96)
	VPSADBW Y11, Y0, Y0
	VPADDQ  Y0, Y12, Y12
	ADDQ    $const_stripeBytes, SI
	SUBQ    $const_stripeBytes, CX
	JNZ     stripe

	VEXTRACTI128 $1, Y12, X0
	VPADDQ       X0, X12, X0
	VPSRLDQ      $8, X0, X1
	VPADDQ       X1, X0, X0
	VMOVQ        X0, ret+24(FP)
	VZEROUPPER
	RET

// func skipAVX2(b []byte, filler byte) int
TEXT ·skipAVX2(SB), NOSPLIT, $0-40
	MOVQ         b_base+0(FP), SI
	MOVQ         b_len+8(FP), CX
	MOVBLZX      filler+24(FP), AX
	VMOVQ        AX, X4
	VPBROADCASTB X4, Y4
	XORQ         AX, AX

stripe:
	VPXOR  0(SI)(AX*1), Y4, Y0
	VPXOR  32(SI)(AX*1), Y4, Y1
	VPXOR  64(SI)(AX*1), Y4, Y2
	VPXOR  96(SI)(AX*1), Y4, Y3
	VPOR   Y0, Y1, Y0
	VPOR   Y2, Y3, Y2
	VPOR   Y0, Y2, Y0
	VPTEST Y0, Y0
	JNZ    done
	ADDQ   $const_stripeBytes, AX
	CMPQ   AX, CX
	JB     stripe

done:
	MOVQ AX, ret+32(FP)
	VZEROUPPER
	RET

// An operator is three steps on each quarter of a stripe: one for the first source, one
// for every other source, and one to finish. Each takes the source's bytes, the result
// so far and a spare register.
#define LOAD(src, acc, aux)      VMOVDQU src, acc
#define NOTHING(src, acc, aux)
#define AND(src, acc, aux)       VPAND src, acc, acc
#define OR(src, acc, aux)        VPOR src, acc, acc
#define XOR(src, acc, aux)       VPXOR src, acc, acc
#define INVERT(src, acc, aux)    VPCMPEQB aux, aux, aux; VPXOR aux, acc, acc
#define SET_ASIDE(src, acc, aux) VMOVDQU src, aux; VPXOR acc, acc, acc
#define AUX_ONLY(src, acc, aux)  VPANDN aux, acc, acc
#define ACC_ONLY(src, acc, aux)  VPANDN acc, aux, acc
#define BOTH(src, acc, aux)      VPAND aux, acc, acc
#define LOAD_ONCE(src, acc, aux) VMOVDQU src, acc; VPXOR aux, aux, aux
#define REPEATS(src, acc, aux)   VPAND src, acc, Y8; VPOR Y8, aux, aux; VPOR src, acc, acc
#define STORE(dst, acc, aux)     VMOVDQU acc, dst

#define QUARTERS(STEP, base) \
	STEP(0(base)(AX*1), Y0, Y4)  \
	STEP(32(base)(AX*1), Y1, Y5) \
	STEP(64(base)(AX*1), Y2, Y6) \
	STEP(96(base)(AX*1), Y3, Y7)

// The processor's own prefetching stops at the end of each page.
#define AHEAD(base) PREFETCHT0 1024(base)(AX*1); PREFETCHT0 1088(base)(AX*1)

// OPERATOR is the loop of one operator. AX is the offset and CX its end; DI is the
// destination, SI the first source, and R8 to R9 the slice headers of the others.
#define OPERATOR(op, FIRST, OTHER, FINISH, stripe, source, test, otherwise) \
	CMPB R10, $op              \
	JNE  otherwise             \
stripe:                        \
	AHEAD(SI)                  \
	AHEAD(DI)                  \
	QUARTERS(FIRST, SI)        \
	MOVQ R8, BX                \
	JMP  test                  \
source:                        \
	MOVQ (BX), DX              \
	AHEAD(DX)                  \
	QUARTERS(OTHER, DX)        \
	ADDQ $24, BX               \
test:                          \
	CMPQ BX, R9                \
	JB   source                \
	QUARTERS(FINISH, SI)       \
	QUARTERS(STORE, DI)        \
	ADDQ $const_stripeBytes, AX \
	CMPQ AX, CX                \
	JB   stripe                \
otherwise:

// func combineAVX2(op Op, dst []byte, srcs [][]byte, at int)
TEXT ·combineAVX2(SB), NOSPLIT, $0-64
	MOVBLZX op+0(FP), R10
	MOVQ    dst_base+8(FP), DI
	MOVQ    dst_len+16(FP), CX
	MOVQ    srcs_base+32(FP), R8
	MOVQ    srcs_len+40(FP), R9
	MOVQ    at+56(FP), AX
	IMULQ   $24, R9
	ADDQ    R8, R9
	MOVQ    (R8), SI
	ADDQ    $24, R8

	OPERATOR(const_And, LOAD, AND, NOTHING, and1, and2, and3, and4)
	OPERATOR(const_Or, LOAD, OR, NOTHING, or1, or2, or3, or4)
	OPERATOR(const_Xor, LOAD, XOR, NOTHING, xor1, xor2, xor3, xor4)
	OPERATOR(const_Not, LOAD, NOTHING, INVERT, not1, not2, not3, not4)
	OPERATOR(const_Diff, SET_ASIDE, OR, AUX_ONLY, diff1, diff2, diff3, diff4)
	OPERATOR(const_Diff1, SET_ASIDE, OR, ACC_ONLY, rest1, rest2, rest3, rest4)
	OPERATOR(const_AndOr, SET_ASIDE, OR, BOTH, both1, both2, both3, both4)
	OPERATOR(const_One, LOAD_ONCE, REPEATS, ACC_ONLY, one1, one2, one3, one4)
	VZEROUPPER
	RET
