/*
 * Two ucontext fibres on one thread: exits do not come in LIFO order. Each is its own stack.
 *
 * EXPECT main 1
 * EXPECT main/resume 22
 * EXPECT fibre_a 1
 * EXPECT fibre_a/step_a 10
 * EXPECT fibre_b 1
 * EXPECT fibre_b/step_b 10
 * UNWOUND * 0
 * OPEN * 0
 */
#include "case.h"
#include <ucontext.h>

static ucontext_t home, ctx[2];
static char stacks[2][65536];
static volatile int a, b;

FN void step_a(void)
{
	swapcontext(&ctx[0], &home);
	a += 1;
}

FN void step_b(void)
{
	swapcontext(&ctx[1], &home);
	b += 2;
}

FN void fibre_a(void)
{
	for (int i = 0; i < 10; i++)
		step_a();
}

FN void fibre_b(void)
{
	for (int i = 0; i < 10; i++)
		step_b();
}

FN void resume(int i)
{
	swapcontext(&home, &ctx[i]);
}

FN int main(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&ctx[i]);
		ctx[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof stacks[i] };
		ctx[i].uc_link = &home;
		makecontext(&ctx[i], i ? fibre_b : fibre_a, 0);
	}
	for (int i = 0; i < 22; i++)
		resume(i & 1);
	printf("a %d b %d\n", a, b);
	return VERDICT(a == 10 && b == 20);
}
