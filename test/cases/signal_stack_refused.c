/*
 * A sigaltstack that fails leaves the old stack in use, and one that disarms itself is still used.
 *
 * EXPECT main 1
 * EXPECT main/provoke 6
 * EXPECT main/provoke/on_signal 6
 * EXPECT main/provoke/on_signal/work 6
 * EXPECT main/provoke/work 6
 */
#include "case.h"

#include <signal.h>

#define AUTODISARM    ((int)(1u << 31))
#define UNKNOWN_FLAGS 0x100

static char other[1 << 16];
static volatile int changes_stack;

FN static void work(int x)
{
	OPAQUE(x);
}

FN static void on_signal(int signal)
{
	if (changes_stack)
		sigaltstack(&(stack_t){ .ss_sp = other, .ss_size = sizeof(other) }, NULL);
	work(signal);
}

FN static void provoke(void)
{
	raise(SIGUSR1);
	work(0);
}

FN int main(void)
{
	char room[1 << 16];
	stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	int refusals = 0;

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &action, NULL);
	refusals -= sigaltstack(&(stack_t){ .ss_sp = other, .ss_size = 16 }, NULL);
	provoke();
	refusals -= sigaltstack(&(stack_t){ other, UNKNOWN_FLAGS, sizeof(other) }, NULL);
	provoke();
	changes_stack = 1;
	provoke();
	changes_stack = 0;
	provoke();

	stack.ss_flags = AUTODISARM;
	sigaltstack(&stack, NULL);
	provoke();
	provoke();
	return VERDICT(refusals == 2);
}
