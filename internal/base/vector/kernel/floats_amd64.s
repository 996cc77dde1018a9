//go:build !purego

#include "textflag.h"

// The kernels on floats keep their sixteen sums in Z0, or in Y0 and Y1.
#define BEGIN_FLOATS \
	MOVQ  a_base+0(FP), SI  \
	MOVQ  a_len+8(FP), CX   \
	MOVQ  b_base+24(FP), DI \
	VPXOR Y0, Y0, Y0        \
	VPXOR Y1, Y1, Y1

#define NEXT_FLOATS(next) \
	ADDQ $64, SI \
	ADDQ $64, DI \
	SUBQ $16, CX \
	JNZ  next

#define FOLD_FLOATS \
	VADDPS       Y1, Y0, Y0 \
	VEXTRACTF128 $1, Y0, X1 \
	VADDPS       X1, X0, X0 \
	VMOVHLPS     X0, X0, X1 \
	VADDPS       X1, X0, X0 \
	VMOVSHDUP    X0, X1     \
	VADDSS       X1, X0, X0 \
	VZEROUPPER

#define ADD_PRODUCT(offset, t, sum) \
	VMOVUPS offset(SI), t    \
	VMULPS  offset(DI), t, t \
	VADDPS  t, sum, sum

#define ADD_SQUARED_DIFFERENCE(offset, t, sum) \
	VMOVUPS offset(SI), t    \
	VSUBPS  offset(DI), t, t \
	VMULPS  t, t, t          \
	VADDPS  t, sum, sum

TEXT ·dotAVX2(SB), NOSPLIT, $0-52
	BEGIN_FLOATS

next:
	ADD_PRODUCT(0, Y2, Y0)
	ADD_PRODUCT(32, Y3, Y1)
	NEXT_FLOATS(next)
	FOLD_FLOATS
	MOVSS X0, ret+48(FP)
	RET

TEXT ·dotAVX512(SB), NOSPLIT, $0-52
	BEGIN_FLOATS

next:
	ADD_PRODUCT(0, Z2, Z0)
	NEXT_FLOATS(next)
	VEXTRACTF64X4 $1, Z0, Y1
	FOLD_FLOATS
	MOVSS         X0, ret+48(FP)
	RET

TEXT ·squaredDistanceAVX2(SB), NOSPLIT, $0-52
	BEGIN_FLOATS

next:
	ADD_SQUARED_DIFFERENCE(0, Y2, Y0)
	ADD_SQUARED_DIFFERENCE(32, Y3, Y1)
	NEXT_FLOATS(next)
	FOLD_FLOATS
	MOVSS X0, ret+48(FP)
	RET

TEXT ·squaredDistanceAVX512(SB), NOSPLIT, $0-52
	BEGIN_FLOATS

next:
	ADD_SQUARED_DIFFERENCE(0, Z2, Z0)
	NEXT_FLOATS(next)
	VEXTRACTF64X4 $1, Z0, Y1
	FOLD_FLOATS
	MOVSS         X0, ret+48(FP)
	RET

TEXT ·restoreAVX2(SB), NOSPLIT, $0-104
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         codes_base+24(FP), SI
	VBROADCASTSS scale+48(FP), Y3
	MOVQ         low_base+56(FP), R8
	MOVQ         high_base+80(FP), R9
	XORL         AX, AX

next:
	VPMOVSXBD (SI)(AX*1), Y0
	VCVTDQ2PS Y0, Y0
	VMULPS    Y3, Y0, Y0
	VPMOVZXWD (R8)(AX*2), Y1
	VPMOVSXBD (R9)(AX*1), Y2
	VPSLLD    $16, Y2, Y2
	VPADDD    Y1, Y0, Y0
	VPADDD    Y2, Y0, Y0
	VMOVDQU   Y0, (DI)(AX*4)
	ADDQ      $8, AX
	CMPQ      AX, CX
	JB        next
	VZEROUPPER
	RET

TEXT ·betweenAVX2(SB), NOSPLIT, $0-56
	MOVQ         keys_base+0(FP), SI
	MOVQ         keys_len+8(FP), CX
	MOVL         low+24(FP), AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2
	MOVL         span+28(FP), AX
	VMOVD        AX, X3
	VPBROADCASTD X3, Y3
	MOVQ         out_base+32(FP), DI

next:
	VMOVDQU   (SI), Y0
	VPSUBD    Y2, Y0, Y0
	VPMINUD   Y3, Y0, Y1
	VPCMPEQD  Y0, Y1, Y0
	VMOVMSKPS Y0, AX
	MOVB      AX, (DI)
	ADDQ      $32, SI
	INCQ      DI
	SUBQ      $8, CX
	JNZ       next
	VZEROUPPER
	RET
