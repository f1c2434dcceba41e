/*
 * Starts tracing with the given options and forks; the child works, stops and starts again. With a
 * second argument another thread holds the loader's lock meanwhile. Prints the child's results.
 */
#define _GNU_SOURCE
#include <xray_preload.h>

#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t meeting;
static volatile int calls;

__attribute__((noinline)) static void work(void)
{
	calls = calls + 1;
}

static int linger(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	return 1;
}

__attribute__((xray_never_instrument)) static void *bystand(void *holds_lock)
{
	if (holds_lock)
		dl_iterate_phdr(linger, NULL);
	else
		linger(NULL, 0, NULL);
	return NULL;
}

static int in_child(void)
{
	alarm(120);
	work();

	int stopped = xray_preload_stop();

	work();

	int started = xray_preload_start("filter=work file=again.xray");

	work();
	printf("%d %d\n", stopped, started);
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int status = -1;

	if (argc < 2 || xray_preload_start(argv[1]))
		return 1;
	pthread_barrier_init(&meeting, NULL, 2);
	pthread_create(&thread, NULL, bystand, argv[2]);
	pthread_barrier_wait(&meeting);
	if (!fork())
		return in_child();
	wait(&status);
	pthread_barrier_wait(&meeting);
	pthread_join(thread, NULL);
	return status != 0;
}
