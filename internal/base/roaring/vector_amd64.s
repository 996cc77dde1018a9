//go:build !purego

#include "textflag.h"

// Both loops find that a number is within the span if min(number-first, span) is number-first.

// func keepLowsAVX2(dst, src []uint16, numbers *uint64, logBits, mask, first, span uint64) (kept int)
TEXT ·keepLowsAVX2(SB), NOSPLIT, $0-96
	MOVQ         dst_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	MOVQ         numbers+48(FP), BX
	VMOVQ        logBits+56(FP), X8
	VMOVQ        mask+64(FP), X9
	VPBROADCASTD X9, Y9
	VMOVQ        first+72(FP), X10
	VPBROADCASTD X10, Y10
	VMOVQ        span+80(FP), X11
	VPBROADCASTD X11, Y11
	VPCMPEQD     Y12, Y12, Y12
	VPSRLD       $27, Y12, Y12     // 31 in each lane
	LEAQ         ·compress(SB), R8
	XORQ         DX, DX

eight:
	VMOVDQU    (SI), X0
	VPMOVZXWD  X0, Y1
	VPSLLD     X8, Y1, Y1          // the bit at which each number starts
	VPSRLD     $5, Y1, Y2
	VPAND      Y12, Y1, Y1
	VPCMPEQD   Y3, Y3, Y3
	VPXOR      Y4, Y4, Y4
	VPGATHERDD Y3, (BX)(Y2*4), Y4
	VPSRLVD    Y1, Y4, Y4
	VPAND      Y9, Y4, Y4
	VPSUBD     Y10, Y4, Y4
	VPMINUD    Y11, Y4, Y5
	VPCMPEQD   Y4, Y5, Y5
	VMOVMSKPS  Y5, AX
	POPCNTL    AX, R9
	SHLL       $4, AX
	VPSHUFB    (R8)(AX*1), X0, X0
	VMOVDQU    X0, (DI)(DX*2)
	ADDQ       R9, DX
	ADDQ       $16, SI
	SUBQ       $8, CX
	JNZ        eight

	MOVQ DX, kept+88(FP)
	VZEROUPPER
	RET

#define WITHIN(offset, result) \
	VMOVDQU   offset(BX), Y0; \
	VPSUBB    Y10, Y0, Y0;    \
	VPMINUB   Y11, Y0, Y1;    \
	VPCMPEQB  Y0, Y1, Y1;     \
	VPMOVMSKB Y1, result

// func keepBitsAVX2(dst, src []uint64, numbers *uint64, first, span uint64)
TEXT ·keepBitsAVX2(SB), NOSPLIT, $0-72
	MOVQ         dst_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	MOVQ         numbers+48(FP), BX
	VMOVQ        first+56(FP), X10
	VPBROADCASTB X10, Y10
	VMOVQ        span+64(FP), X11
	VPBROADCASTB X11, Y11

word:
	WITHIN(0, AX)
	WITHIN(32, DX)
	SHLQ $32, DX
	ORQ  DX, AX
	ANDQ (SI), AX
	MOVQ AX, (DI)
	ADDQ $64, BX
	ADDQ $8, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  word

	VZEROUPPER
	RET
