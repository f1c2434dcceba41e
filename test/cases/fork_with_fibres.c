/*
 * A thread forks while it has fibres on small neighbouring stacks that are its local variables, and
 * again when they are gone. Each child's calls sit under the thread's, and apart from the fibres'.
 *
 * EXPECT main 1
 * EXPECT main/schedule 1
 * EXPECT main/schedule/resume 2
 * EXPECT main/schedule/split 1
 * EXPECT main/schedule/split/resume 2
 * EXPECT main/schedule/split/in_child 1
 * EXPECT main/descend 1
 * EXPECT main/descend/split 1
 * EXPECT main/descend/split/in_child 1
 * EXPECT fibre 2
 * EXPECT in_fibre 2
 * PROCESSES 3
 * ALSO OPTIONS mode=profile
 */
#include "case.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t home, fibres[2];
static volatile int sum;

FN static void in_child(void)
{
	sum++;
}

FN static void in_fibre(void)
{
	sum++;
}

FN static void fibre(int number)
{
	swapcontext(&fibres[number], &home);
	in_fibre();
}

FN static void resume(int number)
{
	swapcontext(&home, &fibres[number]);
}

FN static int split(int fibre_count)
{
	int status = 1;

	if (!fork()) {
		for (int i = 0; i < fibre_count; i++)
			resume(i);
		in_child();
		exit(sum != fibre_count + 1);
	}
	wait(&status);
	return status;
}

FN static int schedule(void)
{
	_Alignas(16) char stacks[2][16384];

	for (int i = 0; i < 2; i++) {
		getcontext(&fibres[i]);
		fibres[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		fibres[i].uc_link = &home;
		makecontext(&fibres[i], (void (*)(void))fibre, 1, i);
		resume(i);
	}
	return split(2);
}

FN static int descend(void)
{
	char room[8192];
	char *address = room;

	OPAQUE(address);
	return split(0);
}

FN int main(void)
{
	int status = schedule();

	status |= descend();
	return VERDICT(!status);
}
