/* The sweep of regs_all.c, under a handler that overwrites every register it may. */
#define main sweep_all
#include "regs_all.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

#include <fenv.h>

int __xray_set_handler(void (*handler)(int, int));
int __xray_patch(void);

static long calls, level;

UNTRACED static void nothing(void)
{
}

UNTRACED static void overwrite(int id, int type)
{
	static struct state in, out;

	(void)id, (void)type;
	calls++;
	call_with(&in, &out, nothing, level);
	fesetround(FE_UPWARD);
	feraiseexcept(FE_INEXACT | FE_OVERFLOW);
}

FN long double triple(long double x)
{
	return x * 3;
}

UNTRACED static void keeps_floating_point(void)
{
	volatile double one = 1, ten = 10;
	volatile long double two = 2;

	feclearexcept(FE_ALL_EXCEPT);
	empty();
	if ((fegetround() != FE_TONEAREST || fetestexcept(FE_ALL_EXCEPT)) && ++wrong)
		puts("the floating-point environment has changed");
	if ((triple(two) != 6 || one / (ten - 7) != 0x1.5555555555555p-2) && ++wrong)
		puts("a floating-point result is wrong");
}

UNTRACED int main(void)
{
	level = vector_level();
	__xray_set_handler(overwrite);
	__xray_patch();
	sweep((void *)48);
	keeps_floating_point();
	return VERDICT(!wrong && calls == 2 * (48 + 16 + 2));
}
