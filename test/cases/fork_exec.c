/*
 * Records buffered before fork must appear once; records buffered before _exit
 * or exec must not vanish; a child made by a raw clone runs no atfork handler.
 *
 * PROCESSES 5
 * EXPECT main 2
 * EXPECT main/before_fork 10
 * EXPECT main/in_exit_child 20
 * EXPECT main/in_quick_child 30
 * EXPECT main/before_exec 40
 * EXPECT main/after_exec 50
 * EXPECT main/in_clone_child 60
 * EXPECT main/after_fork 70
 *
 * Each is under the pid that ran it (5 pids).
 */
#include "case.h"
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int n;
#define LEAF(f)                                                                                    \
	FN void f(void)                                                                            \
	{                                                                                          \
		n++;                                                                               \
	}
#define TIMES(k, f)                                                                                \
	for (int i = 0; i < (k); i++)                                                              \
	f()

LEAF(before_fork)
LEAF(in_exit_child)
LEAF(in_quick_child)
LEAF(before_exec)
LEAF(after_exec)
LEAF(in_clone_child)
LEAF(after_fork)

FN int main(int argc, char **argv)
{
	if (argc > 1) {
		TIMES(50, after_exec);
		return 0;
	}
	int good = 0;
	TIMES(10, before_fork);
	for (int kind = 0; kind < 4; kind++) {
		int st;
		pid_t p = kind < 3 ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
		if (p == 0) {
			if (kind == 0) {
				TIMES(20, in_exit_child);
				exit(0);
			}
			if (kind == 1) {
				TIMES(30, in_quick_child);
				_exit(0);
			}
			if (kind == 2) {
				TIMES(40, before_exec);
				execl(argv[0], argv[0], "again", (char *)0);
				_exit(9);
			}
			TIMES(60, in_clone_child);
			_exit(0);
		}
		good += p > 0 && waitpid(p, &st, 0) == p && st == 0;
	}
	TIMES(70, after_fork);
	printf("children ok %d of 4\n", good);
	return VERDICT(good == 4 && n == 80);
}
