/*
 * setcontext as a jump, within a stack and out of a fibre. The next call comes from deeper than the
 * calls that died.
 *
 * EXPECT main 1
 * EXPECT main/within 50
 * EXPECT main/within/leap 50
 * EXPECT main/within/from_below 50
 * EXPECT main/across 50
 * EXPECT main/across/resume 50
 * EXPECT main/across/from_below 50
 * EXPECT fibre 50
 * EXPECT fibre/leap 50
 * ALSO UNWOUND resume 50
 * ALSO OPTIONS mode=profile
 */
#include "case.h"

#include <ucontext.h>

static ucontext_t target, left, other;
static _Alignas(16) char stack[65536];
static volatile int jumped, sum;

FN static void leap(void)
{
	jumped = 1;
	setcontext(&target);
}

FN static void from_below(void)
{
	sum++;
}

FN UNTRACED static void through_untraced_code(void)
{
	char room[512];
	char *address = room;

	OPAQUE(address);
	from_below();
}

FN static void within(void)
{
	jumped = 0;
	getcontext(&target);
	if (!jumped)
		leap();
	through_untraced_code();
}

FN static void fibre(void)
{
	leap();
}

FN static void resume(void)
{
	getcontext(&other);
	other.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&other, fibre, 0);
	swapcontext(&left, &other);
}

FN static void across(void)
{
	jumped = 0;
	getcontext(&target);
	if (!jumped)
		resume();
	through_untraced_code();
}

FN int main(void)
{
	for (int i = 0; i < 50; i++) {
		within();
		across();
	}
	return VERDICT(sum == 100);
}
