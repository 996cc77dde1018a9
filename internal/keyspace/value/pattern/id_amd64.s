//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The digits in lower case, and in upper.
DATA digitCharacters<>+0(SB)/8, $0x3736353433323130
DATA digitCharacters<>+8(SB)/8, $0x6665646362613938
DATA digitCharacters<>+16(SB)/8, $0x3736353433323130
DATA digitCharacters<>+24(SB)/8, $0x4645444342413938
GLOBL digitCharacters<>(SB), RODATA|NOPTR, $32

DATA lowNibbles<>+0(SB)/8, $0x0f0f0f0f0f0f0f0f
DATA lowNibbles<>+8(SB)/8, $0x0f0f0f0f0f0f0f0f
GLOBL lowNibbles<>(SB), RODATA|NOPTR, $16

// Which digit each of a UUID's first 32 characters is: 16 counted from the first digit, and 16 from the fifteenth.
DATA uuidPlaces<>+0(SB)/8, $0x0706050403020100
DATA uuidPlaces<>+8(SB)/8, $0x0d0c800b0a090880
DATA uuidPlaces<>+16(SB)/8, $0x8005040302800100
DATA uuidPlaces<>+24(SB)/8, $0x0d0c0b0a09080706
GLOBL uuidPlaces<>(SB), RODATA|NOPTR, $32

DATA uuidDashes<>+0(SB)/8, $0x0000000000000000
DATA uuidDashes<>+8(SB)/8, $0x00002d000000002d
DATA uuidDashes<>+16(SB)/8, $0x2d000000002d0000
DATA uuidDashes<>+24(SB)/8, $0x0000000000000000
GLOBL uuidDashes<>(SB), RODATA|NOPTR, $32

// func spellUUID(text *[36]byte, digits *[16]byte, gap uint8)
TEXT ·spellUUID(SB), NOSPLIT, $0-17
	CMPB       ·useAVX(SB), $0
	JEQ        portable
	MOVQ       text+0(FP), DI
	MOVQ       digits+8(FP), SI
	LEAQ       digitCharacters<>(SB), AX
	LEAQ       16(AX), BX
	CMPB       gap+16(FP), $7 // that of upper case
	CMOVQEQ    BX, AX
	VMOVDQU    (AX), X4
	VMOVDQU    (SI), X0
	VPSRLW     $4, X0, X1
	VPAND      lowNibbles<>(SB), X0, X0
	VPAND      lowNibbles<>(SB), X1, X1
	VPSHUFB    X0, X4, X0
	VPSHUFB    X1, X4, X1
	VPUNPCKLBW X1, X0, X2
	VPUNPCKHBW X1, X0, X3
	VPALIGNR   $14, X2, X3, X1
	VPSHUFB    uuidPlaces<>(SB), X2, X2
	VPSHUFB    uuidPlaces<>+16(SB), X1, X1
	VPOR       uuidDashes<>(SB), X2, X2
	VPOR       uuidDashes<>+16(SB), X1, X1
	VMOVDQU    X2, (DI)
	VMOVDQU    X1, 16(DI)
	VPEXTRD    $3, X3, 32(DI)
	RET

portable:
	JMP ·spellUUIDByWords(SB)
