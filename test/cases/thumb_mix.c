/*
 * Thumb code has no sleds, but calls ARM code that has, and is called and tail-called by it.
 *
 * CPUS arm
 * ALSO CLANG 14
 * ALSO FLAGS -Os
 * EXPECT main 1
 * EXPECT main/outer 30000
 * EXPECT main/outer/inner 30000
 * EXPECT main/into_thumb 30000
 * EXPECT main/inner 60000
 * UNWOUND * 0
 */
#include "case.h"

#define THUMB UNTRACED __attribute__((target("thumb"), noinline))

FN int inner(int x)
{
	OPAQUE(x);
	return x + 1;
}

THUMB int thumb_call(int x)
{
	return 2 * inner(x);
}

THUMB int thumb_tail(int x)
{
	return inner(x + 5);
}

FN int outer(int x)
{
	return thumb_call(x) + 3;
}

TAIL int into_thumb(int x, int (*thumb)(int))
{
	return thumb(x);
}

FN int main(void)
{
	int wrong = 0, (*thumb)(int) = thumb_call;

	for (int i = 0; i < 30000; i++) {
		OPAQUE(thumb);
		wrong += outer(i) != 2 * i + 5;
		wrong += into_thumb(i, thumb) != 2 * i + 2;
		wrong += thumb_tail(i) != i + 6;
	}
	return VERDICT(!wrong);
}
