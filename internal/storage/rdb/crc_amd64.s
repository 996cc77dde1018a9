//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// FOLD multiplies the halves of a lane by the factors in X0, and adds the next 16 bytes.
#define FOLD(offset, lane) \
	MOVO      lane, X5        \
	PCLMULQDQ $0x00, X0, lane \
	PCLMULQDQ $0x11, X0, X5   \
	MOVOU     offset(SI), X6  \
	PXOR      X5, X6          \
	PXOR      X6, lane

// func fold(folded *[foldBytes]byte, p []byte, factors *[2]uint64)
TEXT ·fold(SB), NOSPLIT, $0-40
	MOVQ  folded+0(FP), DI
	MOVQ  p_base+8(FP), SI
	MOVQ  p_len+16(FP), CX
	MOVQ  factors+32(FP), AX
	MOVOU (AX), X0
	MOVOU 0(DI), X1
	MOVOU 16(DI), X2
	MOVOU 32(DI), X3
	MOVOU 48(DI), X4

next:
	FOLD(0, X1)
	FOLD(16, X2)
	FOLD(32, X3)
	FOLD(48, X4)
	ADDQ $const_foldBytes, SI
	SUBQ $const_foldBytes, CX
	JNZ  next

	MOVOU X1, 0(DI)
	MOVOU X2, 16(DI)
	MOVOU X3, 32(DI)
	MOVOU X4, 48(DI)
	RET
