//go:build !purego

#include "textflag.h"

#define CRLF $0x0A0D

// LINE is shortLine. It reads at offset AX, leaves the number in BX and the next offset in AX, and uses CX.
#define LINE(marker, read) \
	CMPQ    AX, R8                \
	JG      done                  \
	CMPB    (SI)(AX*1), marker    \
	JNE     done                  \
	MOVBLZX 1(SI)(AX*1), BX       \
	SUBL    $'0', BX              \
	CMPL    BX, $9                \
	JA      done                  \
	ADDQ    $4, AX                \
	CMPW    -2(SI)(AX*1), CRLF    \
	JEQ     read                  \
	TESTL   BX, BX                \
	JEQ     done                  \
	DIGIT                         \
	JEQ     read                  \
	DIGIT                         \
	JNE     done

// DIGIT takes in one more digit, and compares what follows with a line break.
#define DIGIT \
	MOVBLZX -2(SI)(AX*1), CX      \
	SUBL    $'0', CX              \
	CMPL    CX, $9                \
	JA      done                  \
	LEAL    (BX)(BX*4), BX        \
	LEAL    (CX)(BX*2), BX        \
	INCQ    AX                    \
	CMPW    -2(SI)(AX*1), CRLF

// func scanShort(in []byte, marks []mark, requests, args int) (made int)
TEXT ·scanShort(SB), NOSPLIT, $0-72
	MOVQ in_base+0(FP), SI
	MOVQ in_len+8(FP), R9
	LEAQ -6(R9), R8               // the last offset at which a line may start
	MOVQ marks_base+24(FP), DI    // the current request's mark
	MOVQ marks_len+32(FP), R10
	LEAQ (DI)(R10*8), R10
	MOVQ requests+48(FP), R11
	MOVQ args+56(FP), R12
	XORL AX, AX

request:
	DECQ  R11
	JL    done
	TESTQ R12, R12
	JLE   done
	LINE($'*', counted)

counted:
	TESTL BX, BX
	JEQ   done
	LEAQ  (DI)(BX*8), R13         // its last argument's mark
	CMPQ  R13, R10
	JAE   done
	SUBQ  BX, R12
	MOVL  BX, (DI)
	MOVQ  DI, DX

argument:
	LINE($'$', measured)

measured:
	ADDQ $8, DX
	MOVL AX, (DX)
	ADDQ AX, BX
	MOVL BX, 4(DX)
	LEAQ 2(BX), AX
	CMPQ AX, R9
	JG   done
	CMPW (SI)(BX*1), CRLF
	JNE  done
	CMPQ DX, R13
	JB   argument
	MOVL AX, 4(DI)
	LEAQ 8(DX), DI
	JMP  request

done:
	SUBQ marks_base+24(FP), DI
	SHRQ $3, DI
	MOVQ DI, made+64(FP)
	RET
