//go:build !purego

#include "textflag.h"

TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVQ       address+0(FP), AX
	PREFETCHT0 (AX)
	RET

TEXT ·prefetchForWrite(SB), NOSPLIT, $0-8
	MOVQ address+0(FP), AX
	BYTE $0x0F; BYTE $0x0D; BYTE $0x08 // PREFETCHW (AX)
	RET

TEXT ·prefetchRange(SB), NOSPLIT, $0-16
	MOVQ address+0(FP), AX
	MOVQ bytes+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JB         line
	RET

TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVQ first+0(FP), AX
	MOVQ last+8(FP), BX
	MOVQ offsets_base+16(FP), SI
	MOVQ offsets_len+24(FP), CX
	JMP  check

next:
	MOVQ       (SI), DX
	SHLQ       $24, DX
	SHRQ       $24, DX
	PREFETCHT0 (AX)(DX*1)
	PREFETCHT0 (BX)(DX*1)
	ADDQ       $8, SI

check:
	DECQ CX
	JGE  next
	RET
