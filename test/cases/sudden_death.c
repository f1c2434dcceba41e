/*
 * The calls just before a crash are the ones wanted most. Three fresh processes
 * each make 100 calls and die by SIGSEGV, SIGABRT or SIGKILL.
 *
 * PROCESSES 4
 * EXPECT main 4
 * EXPECT main/before_segv 100
 * EXPECT main/before_abort 100
 * EXPECT main/before_kill 100
 * EXPECT main/die 3
 * OPEN die 3
 * OPEN main 3
 */
#include "case.h"
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

extern char **environ;
static volatile int n;

FN void before_segv(void)
{
	n += 1;
}

FN void before_abort(void)
{
	n += 2;
}

FN void before_kill(void)
{
	n += 3;
}

FN void die(int how)
{
	volatile int *nowhere = 0;
	OPAQUE(nowhere);
	if (how == 0)
		*nowhere = 1;
	if (how == 1)
		abort();
	raise(SIGKILL);
}

FN int main(int argc, char **argv)
{
	if (argc > 1) {
		int how = argv[1][0] - '0';
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		for (int i = 0; i < 100; i++)
			how == 0 ? before_segv() : how == 1 ? before_abort() : before_kill();
		die(how);
		return 9;
	}
	static const int want[] = { SIGSEGV, SIGABRT, SIGKILL };
	int good = 0;
	for (int how = 0; how < 3; how++) {
		char *args[] = { argv[0], (char[]){ '0' + how, 0 }, 0 };
		pid_t p;
		int st;
		good += !posix_spawn(&p, argv[0], 0, 0, args, environ) && waitpid(p, &st, 0) == p &&
			WIFSIGNALED(st) && WTERMSIG(st) == want[how];
	}
	printf("died as planned %d of 3\n", good);
	return VERDICT(good == 3);
}
