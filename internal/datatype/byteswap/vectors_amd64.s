#include "textflag.h"

DATA identity<>+0(SB)/8, $0x0706050403020100
DATA identity<>+8(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL identity<>(SB), RODATA|NOPTR, $16

// func shuffleAVX2(dst, src *byte, n, flip int)
TEXT ·shuffleAVX2(SB), NOSPLIT, $0-32
	MOVQ           dst+0(FP), DI
	MOVQ           src+8(FP), SI
	MOVQ           n+16(FP), CX
	MOVQ           flip+24(FP), AX
	VMOVQ          AX, X0
	VPBROADCASTB   X0, Y0
	VBROADCASTI128 identity<>(SB), Y1
	VPXOR          Y1, Y0, Y0

loop:
	VMOVDQU (SI), Y1
	VMOVDQU 32(SI), Y2
	VPSHUFB Y0, Y1, Y1
	VPSHUFB Y0, Y2, Y2
	VMOVDQU Y1, (DI)
	VMOVDQU Y2, 32(DI)
	ADDQ    $64, SI
	ADDQ    $64, DI
	SUBQ    $64, CX
	JNZ     loop
	VZEROUPPER
	RET

// func shuffleSSSE3(dst, src *byte, n, flip int)
TEXT ·shuffleSSSE3(SB), NOSPLIT, $0-32
	MOVQ   dst+0(FP), DI
	MOVQ   src+8(FP), SI
	MOVQ   n+16(FP), CX
	MOVQ   flip+24(FP), X0
	PXOR   X1, X1
	PSHUFB X1, X0
	MOVOU  identity<>(SB), X1
	PXOR   X1, X0

loop:
	MOVOU  (SI), X1
	MOVOU  16(SI), X2
	PSHUFB X0, X1
	PSHUFB X0, X2
	MOVOU  X1, (DI)
	MOVOU  X2, 16(DI)
	ADDQ   $32, SI
	ADDQ   $32, DI
	SUBQ   $32, CX
	JNZ    loop
	RET
