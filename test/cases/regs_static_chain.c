/*
 * Valid code keeps values in the registers that LLVM's patch overwrites: r10 holds a
 * static chain, and a preserve_most callee must leave it alone.
 *
 * CPUS x86_64
 * EXPECT main 1
 * EXPECT main/gentle 100000
 * EXPECT main/chained 100000
 */
#include "case.h"

static volatile long touched;

FN __attribute__((preserve_most)) void gentle(void)
{
	touched++;
}

FN long chained(void)
{
	long chain;
	__asm__ volatile("mov %%r10, %0" : "=r"(chain));
	return chain;
}

FN int main(void)
{
	long wrong = 0, (*call)(void) = chained;
	OPAQUE(call);
	for (long i = 0; i < 100000; i++) {
		register long kept __asm__("r10") = i * 7;
		__asm__ volatile("" : "+r"(kept));
		gentle();
		__asm__ volatile("" : "+r"(kept));
		wrong += kept != i * 7;
		wrong += __builtin_call_with_static_chain(call(), (void *)(i + 99)) != i + 99;
	}
	return VERDICT(!wrong);
}
