/*
 * A fork while another thread holds the lock of the loader's list, which then stays locked in the
 * child for ever. dlsym does not need that lock.
 *
 * EXPECT main 1
 * EXPECT main/in_child 1
 * PROCESSES 2
 */
#include "case.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t meeting;

UNTRACED static int linger(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	return 1;
}

UNTRACED static void *hold_lock(void *unused)
{
	dl_iterate_phdr(linger, NULL);
	return unused;
}

FN static void in_child(void)
{
	alarm(120);
	_exit(!dlsym(RTLD_DEFAULT, "puts"));
}

FN int main(void)
{
	pthread_t thread;
	int status = -1;

	pthread_barrier_init(&meeting, NULL, 2);
	pthread_create(&thread, NULL, hold_lock, NULL);
	pthread_barrier_wait(&meeting);
	if (!fork())
		in_child();
	wait(&status);
	pthread_barrier_wait(&meeting);
	pthread_join(thread, NULL);
	return VERDICT(status == 0);
}
