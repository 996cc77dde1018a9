//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Both loops take 32 registers a turn: 12 packed bytes for each half of a vector.

// spread gives each 32-bit word three of the last 12 bytes, and squeeze takes them back as the first 12.
DATA spread<>+0(SB)/8, $0xff090807ff060504
DATA spread<>+8(SB)/8, $0xff0f0e0dff0c0b0a
GLOBL spread<>(SB), RODATA|NOPTR, $16
DATA squeeze<>+0(SB)/8, $0x0908060504020100
DATA squeeze<>+8(SB)/8, $0xffffffff0e0d0c0a
GLOBL squeeze<>(SB), RODATA|NOPTR, $16

#define WORDS(value, vector) \
	MOVQ         $value, AX \
	VMOVQ        AX, X0     \
	VPBROADCASTD X0, vector

// func mergeAVX2(r *ranks, sketch *[denseBytes]byte)
TEXT ·mergeAVX2(SB), NOSPLIT, $0-16
	MOVQ           r+0(FP), DI
	MOVQ           sketch+8(FP), SI
	ADDQ           $const_HeaderBytes, SI
	MOVQ           $const_registerCount, CX
	VBROADCASTI128 spread<>(SB), Y8
	WORDS(0x00000fff, Y9)
	WORDS(0x0fff0000, Y10)
	WORDS(0x003f003f, Y11)
	WORDS(0x3f003f00, Y12)

next:
	VMOVDQU     -4(SI), X0
	VINSERTI128 $1, 8(SI), Y0, Y0
	VPSHUFB     Y8, Y0, Y0
	VPSLLD      $4, Y0, Y1
	VPAND       Y9, Y0, Y0
	VPAND       Y10, Y1, Y1
	VPOR        Y1, Y0, Y0
	VPSLLD      $2, Y0, Y1
	VPAND       Y11, Y0, Y0
	VPAND       Y12, Y1, Y1
	VPOR        Y1, Y0, Y0
	VPMAXUB     (DI), Y0, Y0
	VMOVDQU     Y0, (DI)
	ADDQ        $24, SI
	ADDQ        $32, DI
	SUBQ        $32, CX
	JNZ         next

	VZEROUPPER
	RET

// func packAVX2(r *ranks, sketch *[denseBytes]byte)
TEXT ·packAVX2(SB), NOSPLIT, $0-16
	MOVQ           r+0(FP), SI
	MOVQ           sketch+8(FP), DI
	ADDQ           $const_HeaderBytes, DI
	MOVQ           $const_registerCount, CX
	VBROADCASTI128 squeeze<>(SB), Y8
	WORDS(0x40014001, Y9)  // Multiplying and adding joins pairs of 6 bits,
	WORDS(0x10000001, Y10) // and then pairs of 12.

next:
	VPMADDUBSW   (SI), Y9, Y0
	VPMADDWD     Y10, Y0, Y0
	VPSHUFB      Y8, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VMOVDQU      X0, (DI)
	VMOVQ        X1, 12(DI)
	VPEXTRD      $2, X1, 20(DI)
	ADDQ         $32, SI
	ADDQ         $24, DI
	SUBQ         $32, CX
	JNZ          next

	VZEROUPPER
	RET
