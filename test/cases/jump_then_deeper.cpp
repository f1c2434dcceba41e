/*
 * After a jump or a catch, the next call comes from deeper in the stack than the calls that died.
 *
 * EXPECT main 1
 * EXPECT main/jumper 100
 * EXPECT main/jumper/leap 100
 * EXPECT main/jumper/from_below 100
 * EXPECT main/catcher 100
 * EXPECT main/catcher/fail 200
 * EXPECT main/catcher/fail/tidy 200
 * EXPECT main/catcher/many_arguments 100
 * EXPECT main/catcher/from_below 100
 * EXPECT main/walker 100
 * EXPECT main/walker/from_below 100
 * ALSO FLAGS -static-libstdc++ -static-libgcc -D_FORTIFY_SOURCE=2; UNWOUND fail 200
 * ALSO OPTIONS mode=profile
 */
#include "case.h"

#include <csetjmp>
#include <execinfo.h>

static jmp_buf target;
static volatile long sum;

FN void tidy()
{
	sum = sum + 1;
}

struct tidier {
	UNTRACED __attribute__((always_inline)) ~tidier()
	{
		tidy();
	}
};

FN void leap(int really)
{
	OPAQUE(really);
	if (really)
		longjmp(target, 1); /* NOLINT(cert-err52-cpp) */
}

FN void fail(int really)
{
	tidier on_leaving;

	OPAQUE(really);
	if (really)
		throw really;
}

FN void from_below()
{
	sum = sum + 1;
}

FN UNTRACED void through_untraced_code()
{
	char room[512];
	char *address = room;

	OPAQUE(address);
	from_below();
}

FN void many_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
	sum = sum + a + b + c + d + e + f + g + h + i;
}

FN void jumper()
{
	if (!setjmp(target)) /* NOLINT(cert-err52-cpp) */
		leap(1);
	through_untraced_code();
}

FN void catcher()
{
	try {
		fail(1);
	} catch (int) {
		through_untraced_code();
	}
	try {
		fail(1);
	} catch (int) {
		sum = sum + 1;
	}
	many_arguments(1, 0, 0, 0, 0, 0, 0, 0, 0);
}

/* A backtrace runs the unwinder too, and ends nothing. */
FN void walker()
{
	void *addresses[8];

	backtrace(addresses, 8);
	through_untraced_code();
}

__attribute__((disable_tail_calls)) int main()
{
	for (int i = 0; i < 100; i++) {
		jumper();
		catcher();
		walker();
	}
	return VERDICT(sum == 700);
}
