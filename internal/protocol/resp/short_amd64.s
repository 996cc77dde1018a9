//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define CRLF $0x0A0D
#define SLICE_SIZE 24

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

// func scanShort(in []byte, at int, requests []Request, args [][]byte, mostArgs int) (n, argCount int)
TEXT ·scanShort(SB), NOSPLIT, $0-104
	MOVQ in_base+0(FP), SI
	MOVQ in_len+8(FP), R9
	LEAQ -6(R9), R8               // the last offset at which a line may start
	MOVQ at+24(FP), AX
	MOVQ requests_base+32(FP), DI
	MOVQ args_base+56(FP), DX     // the next argument
	MOVQ args_len+64(FP), R10
	XORL R11, R11                 // whole requests
	XORL R12, R12                 // their arguments

request:
	CMPQ R11, requests_len+40(FP)
	JGE  done
	CMPQ R12, mostArgs+80(FP)
	JGE  done
	MOVQ AX, Request_Start(DI)
	LINE($'*', counted)

counted:
	TESTL BX, BX
	JEQ   done
	SUBQ  BX, R10
	JL    done
	MOVQ  DX, Request_Args(DI)
	MOVQ  BX, (Request_Args+8)(DI)
	MOVQ  BX, (Request_Args+16)(DI)
	MOVQ  BX, R13

argument:
	LINE($'$', measured)

measured:
	LEAQ (SI)(AX*1), CX
	LEAQ 2(AX)(BX*1), AX
	CMPQ AX, R9
	JG   done
	CMPW (CX)(BX*1), CRLF
	JNE  done
	MOVQ CX, (DX)
	MOVQ BX, 8(DX)
	MOVQ BX, 16(DX)
	ADDQ $SLICE_SIZE, DX
	DECQ R13
	JNE  argument
	MOVQ AX, Request_End(DI)
	MOVB $1, Request_Strict(DI)
	ADDQ (Request_Args+8)(DI), R12
	ADDQ $Request__size, DI
	INCQ R11
	JMP  request

done:
	MOVQ R11, n+88(FP)
	MOVQ R12, argCount+96(FP)
	RET
