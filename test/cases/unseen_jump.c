/*
 * A jump that libc knows nothing of, out of a large untraced frame. The next call is far above the
 * dead one, as on a fibre that is a local variable, but it is the catcher's.
 *
 * CPUS x86_64
 * EXPECT main 1
 * EXPECT main/catcher 10
 * EXPECT main/catcher/leap 10
 * EXPECT main/catcher/after 10
 * UNWOUND leap 10
 */
#include "case.h"

static void *target[5];
static volatile int sum;

FN static void leap(void)
{
	__builtin_longjmp(target, 1);
}

FN static void after(void)
{
	sum++;
}

FN UNTRACED static void through_untraced_code(void)
{
	char room[16384];
	char *address = room;

	OPAQUE(address);
	leap();
}

FN static void catcher(void)
{
	if (!__builtin_setjmp(target))
		through_untraced_code();
	after();
}

FN int main(void)
{
	for (int i = 0; i < 10; i++)
		catcher();
	return VERDICT(sum == 10);
}
