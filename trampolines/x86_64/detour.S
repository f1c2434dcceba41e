/* The ways from a sled into C, keeping every register. Vector state is saved by xp_cpu_call. */
#include "trampolines/asm.h"

#include <cet.h>

/* x87, SSE, AVX and the three parts of AVX-512. */
#define XSAVE_COMPONENTS 0xe7
#define XSAVE_HEADER	 512
#define X87		 0x01
#define AVX		 0x04
#define ONLY_BY_XSAVE	 0xe1
/* The first bytes of an idle x87's image: its control, status and tag words. */
#define X87_IDLE 0x37f
/* Where the quick way keeps these, after the header. */
#define SAVED_MXCSR  576
#define SAVED_IN_USE 580
#define TRAP_FLAG	 0x100

.macro OPEN_FRAME
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
.endm

.macro CLOSE_FRAME
	leave
	.cfi_def_cfa %rsp, 8
	ret
.endm

/* Sleds can leave the stack at any multiple of 8. */
.macro SAVE_SCRATCH
	OPEN_FRAME
	.irp	register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push	%\register
	.endr
	lahf
	seto	%al
	push	%rax
	and	$-16, %rsp
.endm

.macro RESTORE_SCRATCH
	lea	-80(%rbp), %rsp
	pop	%rax
	add	$0x7f, %al
	sahf
	.irp	register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop	%\register
	.endr
	CLOSE_FRAME
.endm

/* \word is where the sled's word was on the stack, before the call that came here. */
.macro DETOUR name, word
FUNCTION \name
	SAVE_SCRATCH
	mov	%rdi, %rdx
	mov	\word + 16(%rbp), %edi
	lea	\word + 24(%rbp), %rsi
	mov	%rbp, %rcx
	call	xp_on_sled
	RESTORE_SCRATCH
END \name
.endm

	DETOUR	xp_detour_jumped, 0
	DETOUR	xp_detour_called, 8
	DETOUR	xp_detour_keeping_flags, 16

/* Event sleds are linked against the exported names, and patched to reach the hidden ones. */
FUNCTION xp_custom_event
	ALSO_EXPORTED_AS __xray_CustomEvent
	_CET_ENDBR
	SAVE_SCRATCH
	mov	%rsi, %rdx
	mov	%rdi, %rsi
	xor	%edi, %edi
	xor	%ecx, %ecx
	call	xp_on_event
	RESTORE_SCRATCH
END xp_custom_event

FUNCTION xp_typed_event
	ALSO_EXPORTED_AS __xray_TypedEvent
	_CET_ENDBR
	SAVE_SCRATCH
	mov	$1, %ecx
	call	xp_on_event
	RESTORE_SCRATCH
END xp_typed_event

/* With %edx = 0. */
.macro CLEAR_XSAVE_HEADER
	.irp	offset, 0, 8, 16, 24, 32, 40, 48, 56
	mov	%rdx, XSAVE_HEADER + \offset(%rsp)
	.endr
.endm

/* Leaves in %eax the components that are not in their initial state. */
.macro FIND_IN_USE
	mov	$1, %ecx
	xgetbv
.endm

.macro STORE_VECTORS move, name
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	\move	%\name\n, \n * 32(%rsp)
	.endr
.endm

.macro LOAD_VECTORS move, name
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	\move	\n * 32(%rsp), %\name\n
	.endr
.endm

/*
 * XSAVE costs several times what plain moves do, and a program's own handler pays it on every
 * event. So it is used only while the x87 or AVX-512 holds something.
 */
FUNCTION xp_cpu_call
	/* Debuggers accept a change of stack only across a signal frame. */
	.cfi_signal_frame
	_CET_ENDBR
	OPEN_FRAME
	test	%rdx, %rdx
	cmovnz	%rdx, %rsp
	mov	xp_xsave_size(%rip), %ecx
	sub	$XSAVE_HEADER, %rsp
	sub	%rcx, %rsp
	and	$-64, %rsp
	mov	%rdi, %r11
	mov	%rsi, %rdi
	test	%ecx, %ecx
	jz	2f
	cmpb	$0, xp_tells_state_in_use(%rip)
	je	1f
	FIND_IN_USE
	test	$ONLY_BY_XSAVE, %al
	jnz	1f

	mov	%eax, SAVED_IN_USE(%rsp)
	stmxcsr	SAVED_MXCSR(%rsp)
	STORE_VECTORS vmovaps, ymm
	vzeroupper
	call	*%r11
	FIND_IN_USE
	and	$ONLY_BY_XSAVE, %eax
	jz	4f
	/* An empty header puts these back in their initial state. */
	xor	%edx, %edx
	CLEAR_XSAVE_HEADER
	xrstor64 (%rsp)
4:	ldmxcsr	SAVED_MXCSR(%rsp)
	testb	$AVX, SAVED_IN_USE(%rsp)
	jnz	5f
	/* Loading whole registers would slow down the program's SSE code. */
	vzeroupper
	LOAD_VECTORS movaps, xmm
	jmp	3f
5:	LOAD_VECTORS vmovaps, ymm
	jmp	3f

1:	xor	%edx, %edx
	CLEAR_XSAVE_HEADER
	mov	$XSAVE_COMPONENTS, %eax
	xsave64	(%rsp)
	/* A signal's return marks even an idle x87 as in use. */
	cmpl	$X87_IDLE, (%rsp)
	jne	6f
	cmpb	$0, 4(%rsp)
	jne	6f
	andb	$~X87, XSAVE_HEADER(%rsp)
	/* A long double result may be on the x87 stack, which C expects empty. */
6:	emms
	call	*%r11
	mov	$XSAVE_COMPONENTS, %eax
	xor	%edx, %edx
	xrstor64 (%rsp)
	jmp	3f

2:	fxsave64 (%rsp)
	emms
	call	*%r11
	fxrstor64 (%rsp)
3:	CLOSE_FRAME
END xp_cpu_call

FUNCTION xp_cpu_pause_stepping
	_CET_ENDBR
	pushfq
	.cfi_adjust_cfa_offset 8
	pop	%rax
	.cfi_adjust_cfa_offset -8
	and	$TRAP_FLAG, %eax
	jz	1f
	pushfq
	.cfi_adjust_cfa_offset 8
	andq	$~TRAP_FLAG, (%rsp)
	popfq
	.cfi_adjust_cfa_offset -8
	mov	$1, %eax
1:	ret
END xp_cpu_pause_stepping

FUNCTION xp_cpu_resume_stepping
	_CET_ENDBR
	pushfq
	.cfi_adjust_cfa_offset 8
	orq	$TRAP_FLAG, (%rsp)
	popfq
	.cfi_adjust_cfa_offset -8
	ret
END xp_cpu_resume_stepping
