	.syntax	unified
	.arm
	.text
	.p2align 2
	.globl	xp_syscall6
	.hidden	xp_syscall6
	.type	xp_syscall6, %function
xp_syscall6:
	.fnstart
	mov	ip, sp
	push	{r4, r5, r7, lr}
	.save	{r4, r5, r7, lr}
	ldm	ip, {r4, r5, r7}
	svc	#0
	pop	{r4, r5, r7, pc}
	.fnend
	.size	xp_syscall6, . - xp_syscall6

	.section .note.GNU-stack, "", %progbits
