//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func stepEachIn(arena []byte, probes []Probe)
TEXT ·stepEachIn(SB), NOSPLIT, $0-48
	MOVQ arena_base+0(FP), R8
	MOVQ arena_len+8(FP), R9
	MOVQ probes_base+24(FP), SI
	MOVQ probes_len+32(FP), DI
	MOVQ $const_bucketMask, R10
	MOVQ $const_probeStep, R11
	XORL R12, R12
	JMP  check

probe:
	MOVQ (SI), AX
	MOVQ AX, BX
	ANDQ R10, BX
	CMPQ BX, R9
	JAE  unreadable
	ADDQ R8, BX

	// CX is twice the first slot that has the tag, or else twice the last.
	MOVQ       AX, X0
	PSHUFLW    $0xFF, X0, X0
	PUNPCKLQDQ X0, X0
	PCMPEQW    bucket_tags(BX), X0
	PMOVMSKB   X0, CX
	ORL        $0x10000, CX
	BSFL       CX, CX

	// DX is the record there, from the word that ends with its five bytes.
	LEAL (CX)(CX*4), DX
	SHRL $1, DX
	MOVQ (bucket_refs-3)(BX)(DX*1), DX
	SHRQ $24, DX

	// AX is the probe that goes on, if any may.
	MOVWLZX 6(SI), R13
	ADDQ    R11, AX
	ORQ     $63, AX
	CMPB    5(SI), $0
	CMOVQEQ R12, AX
	MOVBLZX bucket_passed(BX), R14
	IMUL3L  $0x01010101, R14, R14 // BTL takes the tag's low five bits.
	BTL     R13, R14
	CMOVQCC R12, AX

	CMPW    R13, bucket_tags(BX)(CX*1)
	CMOVQEQ DX, AX

store:
	MOVQ AX, (SI)
	ADDQ $8, SI

check:
	DECQ DI
	JGE  probe
	RET

unreadable:
	XORL AX, AX
	JMP  store
