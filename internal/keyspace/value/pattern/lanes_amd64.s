//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// SPLIT is Table.split. It takes the Table in AX and the code in SI, and leaves the Pattern and the rest there.
// It ends at the label split, and needs LONG_NUMBER somewhere out of the way.
#define SPLIT \
	MOVBLZX (SI), CX \
	CMPL    CX, $const_shortNumbers \
	JAE     long \
	MOVQ    Table_short(AX)(CX*8), AX \
split:

#define LONG_NUMBER \
long: \
	INCQ    SI \
	MOVQ    (Table_long-8*const_shortNumbers)(AX)(CX*8), AX \
	MOVBLZX (SI), CX \
	MOVQ    (AX)(CX*8), AX \
	JMP     split

// SPELL leaves in X0 the characters of the lanes at an offset from a register.
// SI is the last byte of the code's number, and X4 has the Pattern's characters.
#define SPELL(at, base) \
	MOVQ    (at+lanes_codeAt)(base), CX \
	VMOVDQU 1(SI)(CX*1), X0 \
	VPSHUFB (at+lanes_source)(base), X0, X0 \
	VPSRLW  $4, X0, X1 \
	VPAND   (at+lanes_high)(base), X1, X1 \
	VPAND   (at+lanes_low)(base), X0, X2 \
	VPOR    X1, X2, X1 \
	VPSHUFB X1, X4, X1 \
	VPAND   (at+lanes_whole)(base), X0, X0 \
	VPXOR   X1, X0, X0 \
	VPXOR   (at+lanes_fixed)(base), X0, X0

// func equal(t *Table, code, name []byte) bool
TEXT ·equal(SB), NOSPLIT, $0-57
	CMPB    ·useAVX(SB), $0
	JEQ     portable
	MOVQ    t+0(FP), AX
	MOVQ    code_base+8(FP), SI
	SPLIT
	MOVBLZX Pattern_textBytes(AX), DX
	CMPQ    DX, name_len+40(FP)
	JNE     done
	MOVQ    name_base+32(FP), DI
	VMOVDQU Pattern_characters(AX), X4
	SPELL(Pattern_firstLanes, AX)
	MOVQ    Pattern_secondHalfAt(AX), CX
	VMOVQ   (DI), X3
	VPINSRQ $1, (DI)(CX*1), X3, X3
	VPXOR   X0, X3, X3
	SUBQ    $const_laneCount, DX
	JLE     compare
	MOVQ    Pattern_laterLanes(AX), BX

later:
	SPELL(0, BX)
	MOVQ  lanes_textAt(BX), CX
	VPXOR (DI)(CX*1), X0, X0
	VPOR  X0, X3, X3
	ADDQ  $lanes__size, BX
	SUBQ  $const_laneCount, DX
	JGT   later

compare:
	VPTEST X3, X3

done:
	SETEQ ret+56(FP)
	RET

	LONG_NUMBER

portable:
	JMP ·equalByWords(SB)

// func spell(t *Table, text, code []byte) int
TEXT ·spell(SB), NOSPLIT, $0-64
	CMPB    ·useAVX(SB), $0
	JEQ     portable
	MOVQ    t+0(FP), AX
	MOVQ    code_base+32(FP), SI
	SPLIT
	MOVBLZX Pattern_textBytes(AX), DX
	MOVQ    DX, ret+56(FP)
	LEAQ    const_wordBytes(DX), CX
	CMPQ    CX, text_len+16(FP)
	JGT     done
	MOVQ    text_base+8(FP), DI
	VMOVDQU Pattern_characters(AX), X4
	SPELL(Pattern_firstLanes, AX)
	MOVQ    Pattern_secondHalfAt(AX), CX
	VMOVQ   X0, (DI)
	VPEXTRQ $1, X0, (DI)(CX*1)
	SUBQ    $const_laneCount, DX
	JLE     done
	MOVQ    Pattern_laterLanes(AX), BX

later:
	SPELL(0, BX)
	MOVQ    lanes_textAt(BX), CX
	VMOVDQU X0, (DI)(CX*1)
	ADDQ    $lanes__size, BX
	SUBQ    $const_laneCount, DX
	JGT     later

done:
	RET

	LONG_NUMBER

portable:
	JMP ·spellByWords(SB)
