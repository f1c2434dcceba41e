/*
 * The program raises its stack limit, and then goes deeper than the old one.
 *
 * EXPECT main 1
 * EXPECT main/outer 1
 * EXPECT main/outer/middle 1
 * EXPECT main/outer/middle/inner 1
 * NATIVE the emulator's stack has a fixed size
 * ALSO OPTIONS mode=profile
 */
#include "case.h"

#include <alloca.h>
#include <sys/resource.h>

#define MOST (32 << 20)

FN static void inner(char *room)
{
	OPAQUE(room);
}

FN static void middle(char *room)
{
	OPAQUE(room);
	inner(alloca(1 << 20));
}

FN static void outer(size_t size)
{
	middle(alloca(size));
}

FN int main(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_STACK, &limit);

	size_t old = limit.rlim_cur;

	limit.rlim_cur *= 2;
	if (old > MOST || setrlimit(RLIMIT_STACK, &limit))
		return SKIP("the stack limit is high already, or cannot be raised");
	outer(old + old / 2);
	return VERDICT(1);
}
