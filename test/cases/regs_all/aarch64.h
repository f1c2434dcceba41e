#include <sys/auxv.h>
#include <sys/prctl.h>

struct state {
	uint64_t general[30];
	uint64_t flags;
	uint64_t fpsr;
	unsigned char vectors[34 * 256]; /* q0-q31, or z0-z31 and p0-p15 */
};

/* The SVE vector length in bytes, or 0. */
UNTRACED static long vector_level(void)
{
	return getauxval(AT_HWCAP) & HWCAP_SVE ? prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK : 0;
}

UNTRACED static size_t state_size(long level)
{
	return 256 + (level ? 34 * level : 32 * 16);
}

void call_with(const struct state *in, struct state *out, void (*function)(void), long level);

/* clang-format off */
__asm__(".arch_extension sve\n"
	".macro each_vector op, prefix, unit:vararg\n"
	"	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
			"16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
	"	\\op \\prefix\\n, [x0, #\\n\\unit]\n"
	"	.endr\n"
	".endm\n"
	/* These two move between the registers and the state at x30, and leave the flags alone. */
	".macro move_vectors op\n"
	"	add x0, x30, #256\n"
	"	ldr x1, [sp, #16]\n"
	"	cbnz x1, 1f\n"
	"	each_vector \\op, q, *16\n"
	"	b 2f\n"
	"1:	each_vector \\op, z, *1, mul vl\n"
	"	add x0, x0, x1, lsl #5\n"
	"	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
	"	\\op p\\n, [x0, #\\n, mul vl]\n"
	"	.endr\n"
	"2:\n"
	".endm\n"
	".macro move_general op\n"
	"	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
			"16,17,18,19,20,21,22,23,24,25,26,27,28,29\n"
	"	\\op x\\n, [x30, #8*\\n]\n"
	"	.endr\n"
	".endm\n"
	".macro move_callee_saved op\n"
	"	.irp n, 19,20,21,22,23,24,25,26,27,28,29,30\n	\\op x\\n, [sp, #8*\\n]\n	.endr\n"
	"	.irp n, 8,9,10,11,12,13,14,15\n	\\op d\\n, [sp, #8*\\n]\n	.endr\n"
	".endm\n"
	".text\n"
	".balign 4\n"
	"call_with:\n"
	"	sub sp, sp, #256\n"
	"	move_callee_saved str\n"
	"	stp x1, x2, [sp]\n	str x3, [sp, #16]\n"
	"	mov x30, x0\n"
	"	move_vectors ldr\n"
	/* Not every bit of fpsr exists, so the input gets what the CPU keeps. */
	"	ldp x0, x1, [x30, #240]\n	msr nzcv, x0\n	msr fpsr, x1\n"
	"	mrs x1, fpsr\n	str x1, [x30, #248]\n"
	"	move_general ldr\n"
	"	ldr x30, [sp, #8]\n"
	"	blr x30\n"
	"	ldr x30, [sp]\n"
	"	move_general str\n"
	"	mrs x0, nzcv\n	mrs x1, fpsr\n	stp x0, x1, [x30, #240]\n"
	"	move_vectors str\n"
	"	move_callee_saved ldr\n"
	"	add sp, sp, #256\n"
	"	ret\n");
/* clang-format on */
