/*
 * A child that shares its parent's memory and TLS, and is not waited for by the kernel.
 *
 * NATIVE qemu-user has no such clone
 * EXPECT main 1
 * EXPECT main/leaf 1
 * STDERR clone with CLONE_VM and without CLONE_SETTLS
 */
#include "case.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

static _Alignas(16) char stack[65536];
static volatile int sum;

FN static void leaf(void)
{
	sum++;
}

UNTRACED static int child(void *unused)
{
	(void)unused;
	sum++;
	return 0;
}

FN int main(void)
{
	int status = 1;

	waitpid(clone(child, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL), &status, 0);
	leaf();
	return VERDICT(sum == 2 && !status);
}
