/*
 * A thread's own stack can have pages that cannot be read: the guards of fibres whose stacks are
 * local variables, and a buffer that is locked away where an exception has just passed.
 *
 * EXPECT main 1
 * EXPECT main/host 1
 * EXPECT main/fail 1
 * EXPECT main/beside_hole 1
 * EXPECT in_fibre 1
 * EXPECT in_fibre/fail 1
 */
#include "case.h"

#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define LARGEST_PAGE 65536
#define APART	     UNTRACED __attribute__((noinline, disable_tail_calls))

static volatile int sum;

UNTRACED static char *page_in(char *room)
{
	return room + (-(uintptr_t)room & (uintptr_t)(getpagesize() - 1));
}

FN void fail()
{
	int really = 1;

	OPAQUE(really);
	if (really)
		throw really;
}

FN void in_fibre()
{
	try {
		fail();
	} catch (int) {
		sum = sum + 1;
	}
}

FN void host()
{
	char room[3 * LARGEST_PAGE];
	char *stack = page_in(room), *guard = stack + LARGEST_PAGE;
	ucontext_t home, fibre;

	mprotect(guard, LARGEST_PAGE, PROT_NONE);
	getcontext(&fibre);
	fibre.uc_stack.ss_sp = stack;
	fibre.uc_stack.ss_size = LARGEST_PAGE;
	fibre.uc_link = &home;
	makecontext(&fibre, in_fibre, 0);
	swapcontext(&home, &fibre);
	mprotect(guard, LARGEST_PAGE, PROT_READ | PROT_WRITE);
}

APART static void fail_far_below()
{
	char room[LARGEST_PAGE + 256];
	char *address = room;

	OPAQUE(address);
	fail();
}

FN void beside_hole()
{
	sum = sum + 1;
}

APART static void lock_away()
{
	char room[3 * LARGEST_PAGE];

	mprotect(page_in(room), 2 * (size_t)LARGEST_PAGE, PROT_NONE);
	beside_hole();
	mprotect(page_in(room), 2 * (size_t)LARGEST_PAGE, PROT_READ | PROT_WRITE);
}

__attribute__((disable_tail_calls)) int main()
{
	host();
	try {
		fail_far_below();
	} catch (int) {
		sum = sum + 1;
	}
	lock_away();
	return VERDICT(sum == 3);
}
