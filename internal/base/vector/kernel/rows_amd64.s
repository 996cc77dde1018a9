//go:build !purego

#include "textflag.h"

// The kernels on rows keep the arena in R8, the codes in SI and their length in CX, the current and the
// last of rows in R9 and R10, and out in DI. DX is a row, R11 the one to prefetch, and AX the offset in both.
#define BEGIN_ROWS \
	MOVQ arena+0(FP), R8       \
	MOVQ codes_base+8(FP), SI  \
	MOVQ codes_len+16(FP), CX  \
	MOVQ rows_base+32(FP), R9  \
	MOVQ rows_len+40(FP), R10  \
	LEAQ -8(R9)(R10*8), R10    \
	MOVQ out_base+56(FP), DI

#define BEGIN_ROW \
	MOVQ    (R9), DX    \
	ADDQ    R8, DX      \
	LEAQ    16(R9), R11 \
	CMPQ    R11, R10    \
	CMOVQHI R10, R11    \
	MOVQ    (R11), R11  \
	ADDQ    R8, R11     \
	XORL    AX, AX      \
	VPXOR   Y0, Y0, Y0

#define NEXT_BLOCK(block) \
	PREFETCHT0 (R11)(AX*1) \
	ADDQ       $64, AX     \
	CMPQ       AX, CX      \
	JB         block

#define FOLD_INTS_512 \
	VEXTRACTI64X4 $1, Z0, Y1 \
	VPADDD        Y1, Y0, Y0

#define END_ROW(row) \
	VEXTRACTI128 $1, Y0, X1    \
	VPADDD       X1, X0, X0    \
	VPSHUFD      $0x4E, X0, X1 \
	VPADDD       X1, X0, X0    \
	VPSHUFD      $0xB1, X0, X1 \
	VPADDD       X1, X0, X0    \
	VMOVD        X0, (DI)      \
	ADDQ         $4, DI        \
	ADDQ         $8, R9        \
	CMPQ         R9, R10       \
	JBE          row           \
	VZEROUPPER

#define MULTIPLY_BYTES(offset, a, b, sum) \
	VPMOVSXBW offset(DX)(AX*1), a \
	VPMOVSXBW offset(SI)(AX*1), b \
	VPMADDWD  a, b, a             \
	VPADDD    a, sum, sum

TEXT ·dotsAVX2(SB), NOSPLIT, $0-80
	BEGIN_ROWS

row:
	BEGIN_ROW

block:
	MULTIPLY_BYTES(0, Y1, Y2, Y0)
	MULTIPLY_BYTES(16, Y1, Y2, Y0)
	MULTIPLY_BYTES(32, Y1, Y2, Y0)
	MULTIPLY_BYTES(48, Y1, Y2, Y0)
	NEXT_BLOCK(block)
	END_ROW(row)
	RET

TEXT ·dotsAVX512(SB), NOSPLIT, $0-80
	BEGIN_ROWS

row:
	BEGIN_ROW

block:
	MULTIPLY_BYTES(0, Z1, Z2, Z0)
	MULTIPLY_BYTES(32, Z1, Z2, Z0)
	NEXT_BLOCK(block)
	FOLD_INTS_512
	END_ROW(row)
	RET

// VPDPBUSD takes one operand as unsigned. So 128 is added to each byte of a row, and what that adds to the sums is taken off.
TEXT ·dotsVNNI(SB), NOSPLIT, $0-80
	BEGIN_ROWS
	MOVL         $0x80808080, AX
	VPBROADCASTD AX, Z2
	VPXOR        Y3, Y3, Y3
	XORL         AX, AX

excess:
	VPDPBUSD (SI)(AX*1), Z2, Z3
	ADDQ     $64, AX
	CMPQ     AX, CX
	JB       excess

row:
	BEGIN_ROW

block:
	VPXORD   (DX)(AX*1), Z2, Z1
	VPDPBUSD (SI)(AX*1), Z1, Z0
	NEXT_BLOCK(block)
	VPSUBD   Z3, Z0, Z0
	FOLD_INTS_512
	END_ROW(row)
	RET

TEXT ·hammingsAVX512(SB), NOSPLIT, $0-80
	BEGIN_ROWS

row:
	BEGIN_ROW

block:
	VMOVDQU32 (DX)(AX*1), Z1
	VPXORD    (SI)(AX*1), Z1, Z1
	VPOPCNTD  Z1, Z1
	VPADDD    Z1, Z0, Z0
	NEXT_BLOCK(block)
	FOLD_INTS_512
	END_ROW(row)
	RET
