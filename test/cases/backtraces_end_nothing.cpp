/*
 * An unwinder that only looks ends no call: not one that returns next, nor one that a signal
 * handler looks at, nor one whose destructor throws and catches while another exception passes.
 *
 * EXPECT main 1
 * EXPECT main/looks_and_returns 20
 * EXPECT main/looks_and_jumps 20
 * EXPECT main/names_frames 20
 * EXPECT main/interrupted 40
 * EXPECT main/survivor 20
 * EXPECT main/survivor/doomed 20
 * EXPECT main/survivor/doomed/alive 20
 * EXPECT main/survivor/alive 20
 * EXPECT main/names_frames/alive 20
 * EXPECT main/interrupted/alive 40
 * EXPECT main/alive 20
 * UNWOUND doomed 20
 * UNWOUND [!d]* 0
 * ALSO FLAGS -fomit-frame-pointer
 */
#include "case.h"

#include <execinfo.h>
#include <signal.h>
#include <unwind.h>

#define ROUNDS 20
#define APART  UNTRACED __attribute__((noinline, disable_tail_calls))

static volatile int sum;
static void *addresses[64];

FN void alive()
{
	sum = sum + 1;
}

FN void looks_and_returns()
{
	backtrace(addresses, 64);
}

TAIL void looks_and_jumps()
{
	backtrace(addresses, 64);
	alive();
}

UNTRACED static _Unwind_Reason_Code name_frame(struct _Unwind_Context *context, void *)
{
#ifdef __arm__
	addresses[0] = context;
#else
	addresses[0] = _Unwind_FindEnclosingFunction((void *)_Unwind_GetIP(context));
#endif
	return _URC_NO_REASON;
}

FN void names_frames()
{
	_Unwind_Backtrace(name_frame, nullptr);
	alive();
}

APART static void on_signal(int)
{
	backtrace(addresses, 64);
}

FN void interrupted(int flags)
{
	struct sigaction action = {};

	action.sa_handler = on_signal;
	action.sa_flags = flags;
	sigaction(SIGUSR1, &action, nullptr);
	raise(SIGUSR1);
	raise(SIGUSR1);
	alive();
}

APART static void fail()
{
	int really = 1;

	OPAQUE(really);
	if (really)
		throw really;
}

struct thrower {
	APART ~thrower()
	{
		try {
			fail();
		} catch (int) {
			alive();
		}
	}
};

FN void doomed()
{
	thrower on_leaving;

	fail();
}

FN void survivor()
{
	try {
		doomed();
	} catch (int) {
		alive();
	}
}

__attribute__((disable_tail_calls)) int main()
{
	char signal_room[65536];
	stack_t stack = { signal_room, 0, sizeof(signal_room) };

	sigaltstack(&stack, nullptr);
	for (int i = 0; i < ROUNDS; i++) {
		looks_and_returns();
		looks_and_jumps();
		names_frames();
		interrupted(0);
		interrupted(SA_ONSTACK);
		survivor();
	}
	stack.ss_flags = SS_DISABLE;
	sigaltstack(&stack, nullptr);
	return VERDICT(sum == 6 * ROUNDS);
}
