/*
 * Exceptions of many shapes, on a thread's stack and in a fibre. After each, the next call comes
 * from deeper in the stack than some of the calls that died.
 *
 * EXPECT main 1
 * EXPECT in_fibre 1
 * EXPECT ~descend 12000
 * EXPECT ~fail 100
 * EXPECT main/far 20
 * EXPECT main/far/after_far 20
 * EXPECT main/grower 20
 * EXPECT main/grower/after_alloca 20
 * EXPECT main/cleaner 20
 * EXPECT main/cleaner/guarded 20
 * EXPECT main/cleaner/guarded/tidy 20
 * EXPECT main/dispatcher 20
 * EXPECT main/dispatcher/after_retry 20
 * EXPECT main/tracer 20
 * EXPECT main/tracer/walker 20
 * EXPECT main/tracer/walker/after_backtrace 20
 * EXPECT in_fibre/far 20
 * EXPECT in_fibre/far/after_far 20
 * ALSO FLAGS -static-libstdc++ -static-libgcc -fomit-frame-pointer
 * ALSO OPTIONS mode=profile
 */
#include "case.h"

#include <alloca.h>
#include <execinfo.h>
#include <ucontext.h>

#define ROUNDS 20

static volatile int sum;

#define LEAF(name)                                                                                 \
	FN void name()                                                                             \
	{                                                                                          \
		sum = sum + 1;                                                                     \
	}
LEAF(after_far)
LEAF(after_alloca)
LEAF(after_retry)
LEAF(after_backtrace)
LEAF(tidy)

/* Its frame is large, and it writes to none of it. */
template <int size>
UNTRACED __attribute__((noinline, disable_tail_calls)) void below(void (*call)())
{
	char room[size];
	char *address = room;

	OPAQUE(address);
	OPAQUE(call);
	call();
}

FN void fail()
{
	int really = 1;

	OPAQUE(really);
	if (really)
		throw really;
}

FN void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		fail();
}

FN void far()
{
	try {
		descend(300);
	} catch (int) {
		below<2048>(after_far);
	}
}

FN void grower(size_t size)
{
	try {
		below<1024>(fail);
	} catch (int) {
		OPAQUE(size);
	}

	void *room = alloca(size);

	OPAQUE(room);
	after_alloca();
}

struct tidier {
	UNTRACED __attribute__((always_inline)) ~tidier()
	{
		below<1024>(tidy);
	}
};

FN void guarded()
{
	tidier on_leaving;

	fail();
}

FN void cleaner()
{
	try {
		guarded();
	} catch (int) {
		sum = sum + 1;
	}
}

UNTRACED static void retry()
{
	below<1024>(after_retry);
}

/* Both jobs are called from one place, which puts the same return address back. */
FN void dispatcher(int count)
{
	static void (*const jobs[])() = { fail, retry };

	OPAQUE(count);
#pragma nounroll
	for (int i = 0; i < count; i++) {
		try {
			below<256>(jobs[i % 2]);
		} catch (int) {
			sum = sum + 1;
		}
	}
}

/* A backtrace passes frames too, and ends none, though it stops halfway and fills a caller's array.
 */
FN void walker(void **addresses, int count)
{
	backtrace(addresses, count);
	below<512>(after_backtrace);
}

FN void tracer(int count)
{
	void *addresses[ROUNDS];

	walker(addresses, count);
}

FN void in_fibre()
{
	for (int i = 0; i < ROUNDS; i++)
		far();
}

__attribute__((disable_tail_calls)) int main()
{
	alignas(16) static char stack[262144];
	ucontext_t home, fibre;

	for (int i = 0; i < ROUNDS; i++) {
		far();
		grower(4096);
		cleaner();
		dispatcher(2);
		tracer(i + 1);
	}
	getcontext(&fibre);
	fibre.uc_stack.ss_sp = stack;
	fibre.uc_stack.ss_size = sizeof(stack);
	fibre.uc_link = &home;
	makecontext(&fibre, in_fibre, 0);
	swapcontext(&home, &fibre);
	return VERDICT(sum == 8 * ROUNDS);
}
