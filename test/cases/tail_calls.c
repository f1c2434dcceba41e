/*
 * Conditional, indirect and into-libc tail calls. The tail sled ends the caller,
 * so the callee is shown as its sibling.
 *
 * ALSO CLANG 14
 * ALSO CLANG 19
 * FLAGS -Os
 * EXPECT main 1
 * EXPECT main/pick 100
 * EXPECT main/even 50
 * EXPECT main/odd 150
 * EXPECT main/via 100
 * EXPECT main/to_libc 100
 * EXPECT main/finish 1
 * UNWOUND * 0
 */
#include "case.h"
#include <string.h>

FN long even(long x)
{
	OPAQUE(x);
	return x * 2;
}

FN long odd(long x)
{
	OPAQUE(x);
	return x * 3;
}

TAIL long pick(long x)
{
	if (x & 1)
		return odd(x);
	return even(x);
}

TAIL long via(long (*f)(long), long x)
{
	return f(x);
}

TAIL size_t to_libc(const char *s)
{
	return strlen(s);
}

FN int finish(long s)
{
	OPAQUE(s);
	return s == 2450 * 2 + 2500 * 3 + 4950 * 3 + 400;
}

FN int main(void)
{
	long s = 0, (*f)(long) = odd;
	const char *word = "sled";
	for (long i = 0; i < 100; i++) {
		OPAQUE(f);
		OPAQUE(word);
		s += pick(i);
		s += via(f, i);
		s += to_libc(word);
	}
	int ok = finish(s);
	return VERDICT(ok);
}
