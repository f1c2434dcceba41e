#include "preload/support/loader_lock.h"

#include "patcher/sys.h"
#include "preload/support/process.h"
#include "preload/support/readable.h"
#include "preload/support/symbols.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/single_threaded.h>

#define SEARCH_SIZE 4096
/* A live thread names itself as the owner just after taking the lock. */
#define NAMELESS_TRIES 1000

static bool is_recursive(const pthread_mutex_t *lock)
{
	return lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP && !lock->__data.__spins &&
	       (unsigned)lock->__data.__lock <= 2 && lock->__data.__nusers <= 1;
}

/* In glibc's private state it follows dlopen's lock. No other two recursive locks are adjacent. */
static const volatile pthread_mutex_t *find_lock(void)
{
	const char *state = xp_find_next_function("_rtld_global");
	size_t size = state ? xp_readable_size(state, SEARCH_SIZE) : 0;

	for (size_t at = 0; at + 2 * sizeof(pthread_mutex_t) <= size; at += sizeof(void *)) {
		const pthread_mutex_t *pair = (const pthread_mutex_t *)(state + at);

		if (is_recursive(&pair[0]) && is_recursive(&pair[1]))
			return &pair[1];
	}
	return NULL;
}

static bool is_abandoned(const volatile pthread_mutex_t *lock)
{
	for (unsigned tries = 0; tries < NAMELESS_TRIES; tries++) {
		int owner = lock->__data.__owner;

		if (!lock->__data.__lock)
			return false;
		if (owner)
			return XP_SYSCALL(SYS_tgkill, xp_process_id(), owner, 0) == -ESRCH &&
			       lock->__data.__owner == owner;
		xp_sys_sleep_ms(1);
	}
	return true;
}

bool xp_loader_is_stuck(void)
{
	/* The process's epoch << 1, plus the answer. */
	static atomic_uint known;

	if (__libc_single_threaded || !xp_process_is_forked())
		return false;

	unsigned answer = known;

	if (answer >> 1 != xp_process_epoch()) {
		const volatile pthread_mutex_t *lock = find_lock();

		known = answer = xp_process_epoch() << 1 | (lock && is_abandoned(lock));
	}
	return answer & 1;
}
