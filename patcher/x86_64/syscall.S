#include <cet.h>

	.text
	.globl	xp_syscall6
	.hidden	xp_syscall6
	.type	xp_syscall6, @function
xp_syscall6:
	.cfi_startproc
	mov	%rcx, %r10
	mov	8(%rsp), %rax
	syscall
	ret
	.cfi_endproc
	.size	xp_syscall6, . - xp_syscall6

	.section .note.GNU-stack, "", @progbits
