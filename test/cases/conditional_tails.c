/*
 * At -Os clang 14 puts a tail sled between a comparison and the conditional jump that is the tail
 * call. The flags are live there, and the function may well go on. On ARM the same source gives
 * conditional returns and tail calls. Each test is true for a known share of the 7 x 7 pairs.
 *
 * FLAGS -Os
 * ALSO CLANG 14
 * ALSO[x86_64] CLANG 14; FLAGS -Oz
 * ALSO[x86_64] CLANG 14; OPTIONS clock=fast
 * ALSO[x86_64] CLANG 14; OPTIONS clock=monotonic
 * ALSO CLANG 19
 * EXPECT main 1
 * EXPECT main/equal 24500
 * EXPECT main/unequal 24500
 * EXPECT main/less 24500
 * EXPECT main/at_most 24500
 * EXPECT main/below 24500
 * EXPECT main/above 24500
 * EXPECT main/negative 24500
 * EXPECT main/overflows 24500
 * EXPECT main/unordered 24500
 * EXPECT main/goes_on 24500
 * EXPECT main/goes_on/afterwards 14000
 * EXPECT main/taken 96500
 * UNWOUND * 0
 */
#include "case.h"
#include <limits.h>

#define ROUNDS 500

static long taken_calls;

FN long taken(long a, long b)
{
	__asm__ volatile("" : : "r"(a), "r"(b));
	return ++taken_calls > 0;
}

FN long afterwards(long a)
{
	OPAQUE(a);
	return a | 1;
}

#define TEST(name, condition)                                                                      \
	TAIL long name(long a, long b)                                                             \
	{                                                                                          \
		return (condition) ? taken(a, b) : 0;                                              \
	}

TEST(equal, a == b)
TEST(unequal, a != b)
TEST(less, a < b)
TEST(at_most, a <= b)
TEST(below, (unsigned long)a < (unsigned long)b)
TEST(above, (unsigned long)a > (unsigned long)b)
TEST(negative, a < 0)
TEST(overflows, __builtin_add_overflow(a, b, &(long){ 0 }))
TEST(unordered, __builtin_isnan((double)a / (double)b))

TAIL long goes_on(long a, long b)
{
	if (a > b)
		return taken(a, b);
	return !afterwards(a);
}

FN int main(void)
{
	static const long values[] = { LONG_MIN, -2, -1, 0, 1, 2, LONG_MAX };
	static const struct {
		long (*test)(long a, long b);
		long true_for;
	} tests[] = {
		{ equal, 7 },	  { unequal, 42 }, { less, 21 },     { at_most, 28 },
		{ below, 21 },	  { above, 21 },   { negative, 21 }, { overflows, 10 },
		{ unordered, 1 }, { goes_on, 21 },
	};
	int wrong = 0;

	for (size_t i = 0; i < sizeof(tests) / sizeof(*tests); i++) {
		long (*test)(long, long) = tests[i].test, count = 0;

		OPAQUE(test);
		for (int pair = 0; pair < 49 * ROUNDS; pair++)
			count += test(values[pair % 7], values[pair / 7 % 7]);
		wrong += count != tests[i].true_for * ROUNDS;
	}
	return VERDICT(!wrong);
}
