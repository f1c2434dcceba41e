/*
 * The stack runs out at every point of an event that takes the detour. The program's handler must
 * get the fault, which it would not if signals were blocked just then.
 *
 * EXPECT main 1
 * EXPECT overflow 1
 * EXPECT overflow/approach 256
 * EXPECT overflow/approach/at_the_edge 1..256
 */
#include "case.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#define GUARD (64 << 10)
/* So far from the last event that the next one takes the detour. */
#define STACK  (1 << 20)
#define ROUNDS 256

static char signal_stack[1 << 16];
static char *edge;
static sigjmp_buf escape;
static volatile int faults;

UNTRACED static void on_fault(int signal)
{
	faults++;
	siglongjmp(escape, signal);
}

FN static void at_the_edge(char *room)
{
	OPAQUE(room);
}

FN static void approach(int left)
{
	at_the_edge(alloca((char *)__builtin_frame_address(0) - edge - left));
}

FN static void *overflow(void *unused)
{
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	for (volatile int i = 0; i < ROUNDS; i++)
		if (!sigsetjmp(escape, 1))
			approach(i < ROUNDS - 1 ? 16 * i : GUARD);
	return unused;
}

FN int main(void)
{
	char *pages = mmap(NULL, GUARD + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_ONSTACK };
	pthread_attr_t attributes;
	pthread_t thread;

	edge = pages + GUARD;
	mprotect(edge, STACK, PROT_READ | PROT_WRITE);
	sigaction(SIGSEGV, &action, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, edge, STACK);
	pthread_create(&thread, &attributes, overflow, NULL);
	pthread_join(thread, NULL);
	return VERDICT(faults < ROUNDS);
}
