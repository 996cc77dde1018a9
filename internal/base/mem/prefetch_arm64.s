//go:build !purego

#include "textflag.h"

TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVD address+0(FP), R0
	PRFM (R0), PLDL1KEEP
	RET

TEXT ·prefetchForWrite(SB), NOSPLIT, $0-8
	MOVD address+0(FP), R0
	PRFM (R0), PSTL1KEEP
	RET

TEXT ·prefetchRange(SB), NOSPLIT, $0-16
	MOVD address+0(FP), R0
	MOVD bytes+8(FP), R1
	ADD  R0, R1
	AND  $-64, R0

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  line
	RET

TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVD first+0(FP), R0
	MOVD last+8(FP), R1
	MOVD offsets_base+16(FP), R2
	MOVD offsets_len+24(FP), R3
	CBZ  R3, done

next:
	MOVD.P 8(R2), R4
	AND    $0xffffffffff, R4
	ADD    R4, R0, R5
	PRFM   (R5), PLDL1KEEP
	ADD    R4, R1, R5
	PRFM   (R5), PLDL1KEEP
	SUB    $1, R3
	CBNZ   R3, next

done:
	RET
