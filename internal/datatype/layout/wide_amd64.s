#include "go_asm.h"
#include "textflag.h"

// The vector kernels use only Z16 and up. Those leave no state that slows SSE code, even when a
// fault ends a kernel early.

// LOAD_JOB leaves the job in AX.
#define LOAD_JOB \
	MOVQ job_packed(AX), DI;       \
	MOVQ job_packedStride(AX), R8; \
	MOVQ job_spread(AX), BX;       \
	MOVQ job_stride(AX), R9;       \
	MOVQ job_index(AX), R10;       \
	MOVQ job_ahead(AX), R11;       \
	MOVQ job_count(AX), CX;        \
	MOVQ job_length(AX), R12

// INDEXED and STRIDED put the next spread row in SI, and the one to prefetch in DX.
#define INDEXED \
	MOVLQSX (R10), SI; \
	MOVLQSX (R11), DX; \
	ADDQ    $4, R10;   \
	ADDQ    $4, R11;   \
	IMULQ   R9, SI;    \
	IMULQ   R9, DX;    \
	ADDQ    BX, SI;    \
	ADDQ    BX, DX

#define STRIDED \
	MOVQ BX, SI;          \
	LEAQ (BX)(R11*1), DX; \
	ADDQ R9, BX

#define NEXT_ROW(loop) \
	ADDQ R8, DI; \
	DECQ CX;     \
	JNZ  loop;   \
	RET

#define WORDS(loop, locate, move, register, from, to) \
loop:                            \
	locate;                      \
	PREFETCHT0 (DX);             \
	move       (from), register; \
	move       register, (to);   \
	NEXT_ROW(loop)

// func moveWordsSSE(j *job)
TEXT ·moveWordsSSE(SB), NOSPLIT, $0-8
	MOVQ j+0(FP), AX
	LOAD_JOB
	TESTQ R10, R10
	JZ    strided
	CMPB job_pack(AX), $0
	JEQ  scatter
	CMPQ R12, $8
	JLT  gather4
	JEQ  gather8
	WORDS(gather16, INDEXED, MOVOU, X0, SI, DI)
	WORDS(gather8, INDEXED, MOVQ, AX, SI, DI)
	WORDS(gather4, INDEXED, MOVL, AX, SI, DI)

scatter:
	CMPQ R12, $8
	JLT  scatter4
	JEQ  scatter8
	WORDS(scatter16, INDEXED, MOVOU, X0, DI, SI)
	WORDS(scatter8, INDEXED, MOVQ, AX, DI, SI)
	WORDS(scatter4, INDEXED, MOVL, AX, DI, SI)

strided:
	MOVQ job_distance(AX), R11
	CMPB job_pack(AX), $0
	JEQ  unpack
	CMPQ R12, $8
	JLT  pack4
	JEQ  pack8
	WORDS(pack16, STRIDED, MOVOU, X0, SI, DI)
	WORDS(pack8, STRIDED, MOVQ, AX, SI, DI)
	WORDS(pack4, STRIDED, MOVL, AX, SI, DI)

unpack:
	CMPQ R12, $8
	JLT  unpack4
	JEQ  unpack8
	WORDS(unpack16, STRIDED, MOVOU, X0, DI, SI)
	WORDS(unpack8, STRIDED, MOVQ, AX, DI, SI)
	WORDS(unpack4, STRIDED, MOVL, AX, DI, SI)

#define PACK_RECORD \
	VMOVDQU8.Z    (SI), K1, Z16; \
	VPCOMPRESSB.Z Z16, K1, Z17;  \
	VMOVDQU8      Z17, K2, (DI)

#define UNPACK_RECORD \
	VMOVDQU8.Z  (DI), K2, Z16; \
	VPEXPANDB.Z Z16, K1, Z17;  \
	VMOVDQU8    Z17, K1, (SI)

#define RECORDS(loop, locate, move) \
loop:                        \
	locate;                  \
	PREFETCHT0 (DX);         \
	PREFETCHT0 -1(DX)(R12*1); \
	move;                    \
	NEXT_ROW(loop)

// func moveRecordsAVX512(j *job)
TEXT ·moveRecordsAVX512(SB), NOSPLIT, $0-8
	MOVQ  j+0(FP), AX
	LOAD_JOB
	KMOVQ job_spreadMask(AX), K1
	KMOVQ job_packedMask(AX), K2
	TESTQ R10, R10
	JZ    strided
	CMPB  job_pack(AX), $0
	JEQ   scatter
	RECORDS(gather, INDEXED, PACK_RECORD)
	RECORDS(scatter, INDEXED, UNPACK_RECORD)

strided:
	MOVQ job_distance(AX), R11
	CMPB job_pack(AX), $0
	JEQ  unpack
	RECORDS(pack, STRIDED, PACK_RECORD)
	RECORDS(unpack, STRIDED, UNPACK_RECORD)

// LINES moves R13 bytes in whole vectors, then the bytes that K1 names.
#define LINES(loop, line, locate, from, to) \
loop:                                 \
	locate;                           \
	XORL       AX, AX;                \
line:                                 \
	PREFETCHT0 (DX)(AX*1);            \
	VMOVDQU64  (from)(AX*1), Z16;     \
	VMOVDQU64  Z16, (to)(AX*1);       \
	ADDQ       $64, AX;               \
	CMPQ       AX, R13;               \
	JNE        line;                  \
	PREFETCHT0 (DX)(AX*1);            \
	PREFETCHT0 -1(DX)(R12*1);         \
	VMOVDQU8.Z (from)(AX*1), K1, Z16; \
	VMOVDQU8   Z16, K1, (to)(AX*1);   \
	NEXT_ROW(loop)

// func moveLinesAVX512(j *job)
TEXT ·moveLinesAVX512(SB), NOSPLIT, $0-8
	MOVQ  j+0(FP), AX
	LOAD_JOB
	KMOVQ job_spreadMask(AX), K1
	LEAQ  -1(R12), R13
	ANDQ  $~63, R13
	TESTQ R10, R10
	JZ    strided
	CMPB  job_pack(AX), $0
	JEQ   scatter
	LINES(gather, gatherLine, INDEXED, SI, DI)
	LINES(scatter, scatterLine, INDEXED, DI, SI)

strided:
	MOVQ job_distance(AX), R11
	CMPB job_pack(AX), $0
	JEQ  unpack
	LINES(pack, packLine, STRIDED, SI, DI)
	LINES(unpack, unpackLine, STRIDED, DI, SI)

// LIST moves each run in whole vectors, then a masked one of 1 to 64 bytes. It prefetches as many
// bytes of the run at R11.
#define LIST(loop, line, last, from, to) \
loop:                                  \
	MOVQ       run_offset(R10), SI;    \
	MOVQ       (run__size+run_pos)(R10), DX; \
	SUBQ       run_pos(R10), DX;       \
	MOVQ       run_offset(R11), R12;   \
	ADDQ       $run__size, R10;        \
	ADDQ       $run__size, R11;        \
	SUBQ       SI, R12;                \
	ADDQ       BX, SI;                 \
	CMPQ       DX, $64;                \
	JLE        last;                   \
line:                                  \
	PREFETCHT0 (SI)(R12*1);            \
	VMOVDQU64  (from), Z16;            \
	VMOVDQU64  Z16, (to);              \
	ADDQ       $64, SI;                \
	ADDQ       $64, DI;                \
	SUBQ       $64, DX;                \
	CMPQ       DX, $64;                \
	JGT        line;                   \
last:                                  \
	PREFETCHT0 (SI)(R12*1);            \
	ADDQ       DX, R12;                \
	PREFETCHT0 -1(SI)(R12*1);          \
	BZHIQ      DX, R9, AX;             \
	KMOVQ      AX, K1;                 \
	VMOVDQU8.Z (from), K1, Z16;        \
	VMOVDQU8   Z16, K1, (to);          \
	ADDQ       DX, DI;                 \
	DECQ       CX;                     \
	JNZ        loop;                   \
	RET

// func moveListAVX512(packed unsafe.Pointer, spread uintptr, list, ahead *run, count int, pack bool)
TEXT ·moveListAVX512(SB), NOSPLIT, $0-41
	MOVQ packed+0(FP), DI
	MOVQ spread+8(FP), BX
	MOVQ list+16(FP), R10
	MOVQ ahead+24(FP), R11
	MOVQ count+32(FP), CX
	MOVQ $-1, R9
	CMPB pack+40(FP), $0
	JEQ  scatter
	LIST(gather, gatherLine, gatherLast, SI, DI)
	LIST(scatter, scatterLine, scatterLast, DI, SI)

#define LINE(at) \
	PREFETCHT0 512(SI)(at*1);   \
	PREFETCHT0 512(DI)(at*1);   \
	VMOVDQU64  (SI)(at*1), Z16; \
	VMOVDQU64  Z16, (DI)(at*1)

// The quarters store whole cache lines. One vector before them and four after them cover the rest.
// func moveQuartersAVX512(dst, src unsafe.Pointer, n int64)
TEXT ·moveQuartersAVX512(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	XORL AX, AX
	LINE(AX)
	LEAQ -256(DI)(CX*1), R11
	LEAQ -256(SI)(CX*1), R12
	MOVQ DI, DX
	NEGQ DX
	ANDQ $63, DX
	ADDQ DX, DI
	ADDQ DX, SI
	SUBQ DX, CX
	SHRQ $8, CX
	MOVQ CX, R8
	SHLQ $6, R8
	LEAQ (R8)(R8*1), R9
	LEAQ (R9)(R8*1), R10

lines:
	LINE(AX)
	LINE(R8)
	LINE(R9)
	LINE(R10)
	ADDQ $64, SI
	ADDQ $64, DI
	DECQ CX
	JNZ  lines

rest:
	VMOVDQU64 (R12)(AX*1), Z16
	VMOVDQU64 Z16, (R11)(AX*1)
	ADDQ      $64, AX
	CMPQ      AX, $256
	JNE       rest
	RET

// func prefetch(mem unsafe.Pointer, offset, n int64)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ mem+0(FP), SI
	ADDQ offset+8(FP), SI
	MOVQ n+16(FP), CX
	ADDQ SI, CX
	ANDQ $~63, SI

line:
	PREFETCHT0 (SI)
	ADDQ       $64, SI
	CMPQ       SI, CX
	JCS        line
	RET
