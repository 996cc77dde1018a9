//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Each stream has the address of its next bit, and a word that starts with enough bits to find the next symbol.
// So loading more of them is no part of the wait for that. The back stream's address falls, and is that of its word's last byte.
#define FRONT      R8
#define FRONT_BITS R9
#define BACK       R10
#define BACK_BITS  R11
#define MODEL      R12
#define LITERAL    SI
#define OUT        DI
#define NEXT       R13
#define UNMATCHED  R14

// Where the streams have met, their addresses differ by this.
#define MET 57

#define LOAD_FRONT(bits) \
	MOVQ   FRONT, bits       \
	SHRQ   $3, bits          \
	MOVBEQ (bits), bits      \
	MOVL   FRONT, CX         \
	ANDL   $7, CX            \
	SHLXQ  CX, bits, bits

#define LOAD_BACK(bits) \
	MOVQ  BACK, bits       \
	SHRQ  $3, bits         \
	MOVL  BACK, CX         \
	NOTL  CX               \
	ANDL  $7, CX           \
	SHLXQ CX, (bits), bits

#define CHECK_STREAMS \
	LEAQ MET(BACK), CX \
	CMPQ FRONT, CX     \
	JHI  damaged

// LOOK_UP leaves the width of the next symbol in CX, and its entry's number in bits.
#define LOOK_UP(table, bits) \
	SHRQ    $(64-const_maxCodeBits), bits \
	MOVBLZX (table+table_widths)(MODEL)(bits*1), CX

#define MEANING(table, entry, byte) (table+table_meanings+byte)(MODEL)(entry*4)

#define TAKE_LITERALS(bits, loaded) \
	LOOK_UP(Model_literalTable, bits)                \
	MOVL  MEANING(Model_literalTable, bits, 0), DX \
	SHLXQ CX, loaded, bits                           \
	MOVW  DX, (LITERAL)                              \
	SHRL  $16, DX                                    \
	ADDQ  DX, LITERAL

// func runKernel(m *Model, room *byte, j *job) (ok bool)
TEXT ·runKernel(SB), NOSPLIT, $24-25
	MOVQ m+0(FP), MODEL
	MOVQ room+8(FP), OUT
	MOVQ j+16(FP), R15
	MOVQ job_start(R15), FRONT
	ADDQ OUT, FRONT
	SHLQ $3, FRONT
	MOVQ job_end(R15), BACK
	ADDQ OUT, BACK
	SHLQ $3, BACK
	SUBQ $MET, BACK
	MOVQ job_literals(R15), LITERAL
	ADDQ OUT, LITERAL
	MOVQ job_length(R15), UNMATCHED
	ADDQ LITERAL, UNMATCHED          // for now, where the literals must end
	LOAD_FRONT(FRONT_BITS)
	LOAD_BACK(BACK_BITS)
	MOVQ job_rounds(R15), BX
	TESTQ BX, BX
	JEQ  matches

round:
	LOAD_FRONT(AX)
	TAKE_LITERALS(FRONT_BITS, AX)
	ADDQ CX, FRONT
	LOAD_BACK(AX)
	TAKE_LITERALS(BACK_BITS, AX)
	SUBQ CX, BACK
	CHECK_STREAMS
	CMPQ LITERAL, UNMATCHED
	JHI  damaged
	DECQ BX
	JNE  round

matches:
	SUBQ LITERAL, UNMATCHED
	MOVQ LITERAL, literalsEnd-8(SP)
	MOVQ job_literals(R15), LITERAL
	LEAQ (LITERAL)(OUT*1), LITERAL
	JEQ  done
	MOVQ Model_content(MODEL), AX
	MOVQ AX, content-16(SP)
	MOVQ $const_goOn, goOn-24(SP)
	XORL NEXT, NEXT

sequence:
	// AX becomes the number of literals, and BX the length of the match.
	LOAD_FRONT(AX)
	LOOK_UP(Model_lengthTable, FRONT_BITS)
	MOVQ    FRONT_BITS, R15
	SHLXQ   CX, AX, FRONT_BITS
	ADDQ    CX, FRONT
	NEGL    CX
	SHRXQ   CX, AX, AX
	MOVBLZX MEANING(Model_lengthTable, R15, 3), CX
	BZHIQ   CX, AX, BX
	SHRXQ   CX, AX, AX
	MOVBLZX MEANING(Model_lengthTable, R15, 2), CX
	BZHIQ   CX, AX, AX
	MOVBLZX MEANING(Model_lengthTable, R15, 1), CX
	ADDL    CX, BX
	MOVBLZX MEANING(Model_lengthTable, R15, 0), CX
	ADDL    CX, AX

	// DX becomes the source.
	LOAD_BACK(DX)
	LOOK_UP(Model_sourceTable, BACK_BITS)
	MOVLQSX MEANING(Model_sourceTable, BACK_BITS, 0), R15
	SHLXQ   CX, DX, BACK_BITS
	SUBQ    CX, BACK
	NEGL    CX
	SHRXQ   CX, DX, DX
	BZHIQ   R15, DX, DX
	SARQ    $8, R15
	ADDQ    R15, DX
	LEAQ    (NEXT)(AX*1), CX
	TESTQ   NEXT, NEXT
	CMOVQPL CX, NEXT
	CMPQ    DX, goOn-24(SP)
	CMOVQEQ NEXT, DX
	CHECK_STREAMS

	LEAQ    (LITERAL)(AX*1), R15
	CMPQ    R15, literalsEnd-8(SP)
	JHI     damaged
	VMOVDQU (LITERAL), Y0
	VMOVDQU Y0, (OUT)
	CMPL    AX, $const_stride
	JHI     manyLiterals

match:
	MOVQ R15, LITERAL
	ADDQ AX, OUT

	// AX becomes the address of the source.
	LEAQ    (OUT)(DX*1), AX
	CMPQ    AX, room+8(FP)
	JLT     damaged
	MOVQ    content-16(SP), CX
	ADDQ    DX, CX
	LEAQ    (DX)(BX*1), NEXT
	TESTQ   DX, DX
	CMOVQPL CX, AX
	CMOVQMI DX, NEXT
	CMPQ    NEXT, (Model_content+8)(MODEL)
	JGT     damaged
	SUBQ    BX, UNMATCHED
	JCS     damaged

	VMOVDQU (AX), Y0
	VMOVDQU Y0, (OUT)
	NEGQ    DX               // the distance, or for the content a huge number, or zero
	CMPL    BX, $const_stride
	JHI     longMatch
	CMPQ    BX, DX
	JHI     longMatch
	ADDQ    BX, OUT

matched:
	TESTQ UNMATCHED, UNMATCHED
	JNE   sequence

done:
	MOVQ j+16(FP), R15
	MOVQ room+8(FP), AX
	MOVQ literalsEnd-8(SP), BX
	SUBQ AX, OUT
	SUBQ AX, LITERAL
	SUBQ AX, BX
	MOVQ OUT, job_written(R15)
	MOVQ LITERAL, job_from(R15)
	MOVQ BX, job_to(R15)
	MOVB $1, ok+24(FP)
	VZEROUPPER
	RET

damaged:
	MOVB $0, ok+24(FP)
	VZEROUPPER
	RET

manyLiterals:
	MOVL $const_stride, CX

moreLiterals:
	VMOVDQU (LITERAL)(CX*1), Y0
	VMOVDQU Y0, (OUT)(CX*1)
	ADDL    $const_stride, CX
	CMPL    CX, AX
	JCS     moreLiterals
	JMP     match

longMatch:
	ADDQ OUT, BX
	LEAQ -1(DX), CX
	CMPQ CX, $(const_stride-1)
	JCS  overlap

nextStride:
	ADDQ $const_stride, AX
	ADDQ $const_stride, OUT

copyStride:
	CMPQ    OUT, BX
	JCC     copied
	VMOVDQU (AX), Y0
	VMOVDQU Y0, (OUT)
	JMP     nextStride

overlap:
	// Only the distance's worth has been copied rightly. That repeats the pattern, so it may be copied from twice as far.
	ADDQ    DX, OUT
	ADDQ    DX, DX
	CMPQ    DX, $const_stride
	JCC     copyStride
	CMPQ    OUT, BX
	JCC     copied
	VMOVDQU (AX), Y0
	VMOVDQU Y0, (OUT)
	JMP     overlap

copied:
	MOVQ BX, OUT
	JMP  matched
