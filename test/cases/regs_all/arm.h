#include <sys/auxv.h>

struct state {
	uint32_t general[13];
	uint32_t flags; /* goes to both APSR and FPSCR, and comes back only if they agree */
	uint64_t vectors[32];
};

/* The number of d registers. */
UNTRACED static long vector_level(void)
{
	return getauxval(AT_HWCAP) & HWCAP_ARM_VFPD32 ? 32 : 16;
}

UNTRACED static size_t state_size(long level)
{
	return 56 + 8 * level;
}

void call_with(const struct state *in, struct state *out, void (*function)(void), long level);

/* clang-format off */
__asm__(".fpu vfpv3\n"
	".macro move_vectors op\n"
	"	add r0, lr, #56\n"
	"	\\op r0!, {d0-d15}\n"
	"	ldr r1, [sp, #8]\n"
	"	cmp r1, #32\n"
	"	\\op\\()eq r0, {d16-d31}\n"
	".endm\n"
	".text\n"
	".arm\n"
	".balign 4\n"
	".type call_with, %function\n"
	"call_with:\n"
	"	vpush {d8-d15}\n"
	"	push {r1-r11, lr}\n"
	"	mov lr, r0\n"
	"	move_vectors vldmia\n"
	"	ldr r0, [lr, #52]\n	msr APSR_nzcvq, r0\n	vmsr fpscr, r0\n"
	"	ldm lr, {r0-r12}\n"
	"	ldr lr, [sp, #4]\n"
	"	blx lr\n"
	"	ldr lr, [sp]\n"
	"	stm lr, {r0-r12}\n"
	"	mrs r0, APSR\n	and r0, r0, #0xf8000000\n	vmrs r1, fpscr\n"
	"	cmp r0, r1\n	mvnne r0, #0\n	str r0, [lr, #52]\n"
	"	move_vectors vstmia\n"
	"	pop {r1-r11, lr}\n"
	"	vpop {d8-d15}\n"
	"	bx lr\n");
/* clang-format on */
