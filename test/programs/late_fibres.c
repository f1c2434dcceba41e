/* Starts tracing, with the options in argv[1], from inside one of three fibres that are under way.
 */
#include "case.h"

#include <ucontext.h>
#include <xray_preload.h>

#define FIBRES 3
#define ROUNDS 10

static ucontext_t home, fibres[FIBRES];
static const char *options;
static volatile int sum;

FN static void leaf(void)
{
	sum++;
}

FN static void wait_for_turn(int number)
{
	swapcontext(&fibres[number], &home);
	if (sum == FIBRES)
		xray_preload_start(options);
	leaf();
}

FN static void serve(int number)
{
	while (sum >= 0)
		wait_for_turn(number);
}

FN static void resume(int number)
{
	swapcontext(&home, &fibres[number]);
}

FN static void schedule(void)
{
	for (int i = 0; i < FIBRES * (2 + ROUNDS); i++)
		resume(i % FIBRES);
}

FN int main(int argc, char **argv)
{
	static _Alignas(16) char stacks[FIBRES][65536];

	options = argv[argc - 1];
	for (int i = 0; i < FIBRES; i++) {
		getcontext(&fibres[i]);
		fibres[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		makecontext(&fibres[i], (void (*)(void))serve, 1, i);
	}
	schedule();
	return VERDICT(sum == FIBRES * (1 + ROUNDS));
}
