/*
 * Children of each kind, and a grandchild, sit under the calls that were open at the fork, also
 * when those began many buffers earlier and the parent races ahead.
 *
 * EXPECT main 1
 * EXPECT main/outer 1
 * EXPECT main/outer/busy 400000
 * EXPECT main/outer/split 4
 * EXPECT main/outer/split/in_child 3
 * EXPECT main/outer/split/in_child/busy 9000
 * EXPECT main/outer/split/in_child/split 1
 * EXPECT main/outer/split/in_child/split/in_grandchild 1
 * EXPECT on_new_thread 1
 * PROCESSES 6
 */
#define _GNU_SOURCE
#include "case.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum way {
	BY_FORK,
	BY_UNDERSCORE_FORK,
	BY_CLONE,
	THEN_THREAD,
	AGAIN
};

static void split(enum way way);

FN static void busy(int x)
{
	OPAQUE(x);
}

FN static void in_grandchild(long x)
{
	OPAQUE(x);
}

FN static void *on_new_thread(void *argument)
{
	OPAQUE(argument);
	return argument;
}

UNTRACED static int wait_for_all(void)
{
	int status, failures = 0;

	while (wait(&status) > 0)
		failures += status != 0;
	return failures;
}

FN static void in_child(enum way way) /* NOLINT(misc-no-recursion) */
{
	for (int i = 0; i < 3000; i++)
		busy(i);
	if (way == BY_FORK)
		split(AGAIN);
}

FN static void split(enum way way) /* NOLINT(misc-no-recursion) */
{
	pthread_t thread;

	if (way == BY_CLONE		? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
	    : way == BY_UNDERSCORE_FORK ? _Fork()
					: fork())
		return;

	if (way == AGAIN)
		in_grandchild(0);
	else if (way != THEN_THREAD)
		in_child(way);
	else if (pthread_create(&thread, NULL, on_new_thread, NULL) || pthread_join(thread, NULL))
		_exit(1);
	_exit(wait_for_all());
}

FN static void outer(void)
{
	for (enum way way = BY_FORK; way <= THEN_THREAD; way++) {
		for (int i = 0; i < 50000; i++)
			busy(i);
		split(way);
		for (int i = 0; i < 50000; i++)
			busy(i);
	}
}

FN int main(void)
{
	outer();

	int failures = wait_for_all();

	return VERDICT(!failures);
}
