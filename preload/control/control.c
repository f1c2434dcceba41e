#include "preload/control/control.h"

#include "patcher/sys.h"
#include "preload/control/server.h"
#include "preload/session.h"
#include "preload/support/say.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define LINKS_OF_TWO_THREADS 4
#define STAT_SIZE	     2048
#define STAT_NAME_FIELD	     2
#define STAT_STATE_FIELD     3
#define STAT_THREADS_FIELD   20
#define STAT_STATUS_FIELD    52

/* glibc's own count, which it keeps for debuggers. NULL with another libc. */
static const volatile unsigned *thread_count;
static pthread_key_t main_thread_key;
static atomic_bool main_thread_has_left;
static sigset_t program_mask;

static void on_main_thread_exit(void *unused)
{
	(void)unused;
	main_thread_has_left = true;
}

/* After pthread_exit() in main, the last thread to leave ends the process. We must not outstay it.
 */
static bool is_needed(void)
{
	return thread_count ? *thread_count > 1 : !main_thread_has_left;
}

/* Return: field @number of a process's stat file, from the state on, or "". */
static const char *stat_field(const char *text, unsigned number)
{
	const char *before = strrchr(text, ')');

	for (unsigned field = STAT_NAME_FIELD; before && field < number; field++)
		before = strchr(before + 1, ' ');
	return before ? before + 1 : "";
}

/*
 * glibc does not count a thread out that ends by the raw system call, as under strict seccomp. The
 * kernel keeps a dead main thread listed, but without its executable. Those two signs need no
 * descriptor. They prove nothing, as the program may be changing its root between them.
 */
static void end_if_left_alone(void)
{
	struct xp_stat threads;
	char text[STAT_SIZE];

	if (XP_SYSCALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", text, 1) != -ENOENT ||
	    xp_sys_stat("/proc/self/task", 0, &threads) || threads.links != LINKS_OF_TWO_THREADS ||
	    xp_sys_read_file("/proc/self/stat", text, sizeof(text)) <= 0 ||
	    *stat_field(text, STAT_STATE_FIELD) != 'Z' ||
	    strtol(stat_field(text, STAT_THREADS_FIELD), NULL, 10) != 2 || !is_needed())
		return;

	int status = (int)strtol(stat_field(text, STAT_STATUS_FIELD), NULL, 10);

	if (WIFSIGNALED(status))
		raise(SIGKILL);
	_exit(WEXITSTATUS(status));
}

static void *serve(void *unused)
{
	prctl(PR_SET_NAME, "xray-control");
	while (is_needed()) {
		xp_control_serve();
		end_if_left_alone();
	}
	xp_control_close();
	/* The program's exit handlers now run on this thread. */
	if (thread_count)
		pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
	return unused;
}

static void spawn(void)
{
	pthread_t thread;
	sigset_t all;
	int error = xp_control_listen();

	if (!error) {
		/* Through libc, which keeps open the signal by which setuid() reaches each thread.
		 */
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &program_mask);
		error = -pthread_create(&thread, NULL, serve, NULL);
		pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
	}
	if (error) {
		xp_say("control=1: cannot listen for xray-trace ctl: %s", xp_error_text(error));
		xp_control_close();
		return;
	}
	pthread_detach(thread);
	main_thread_has_left = false;
	if (!thread_count)
		pthread_setspecific(main_thread_key, &main_thread_key);
}

static void in_child(void)
{
	int saved_errno = errno;

	/* This also ends a leased session, as nobody would ever end it here. */
	xp_control_close();
	spawn();
	errno = saved_errno;
}

void xp_control_start(void)
{
	thread_count = dlsym(RTLD_DEFAULT, "__nptl_nthreads");
	if (!thread_count) {
		dlerror();
		pthread_key_create(&main_thread_key, on_main_thread_exit);
	}

	/*
	 * A child's handlers run in the order of registration. Ours needs the tracer's to have run,
	 * and those of the program's allocator, which pthread_create() has woken by then.
	 */
	if (xp_session_lock()) {
		xp_runtime_init();
		xp_session_unlock();
	}
	spawn();
	pthread_atfork(NULL, NULL, in_child);
}
