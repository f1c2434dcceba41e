#include "preload/support/lock.h"

#include "patcher/sys.h"
#include "preload/support/process.h"

#include <linux/futex.h>

/* The state is the holder's epoch << 1, plus this if someone may be waiting. */
#define WAITERS 1u

static bool is_held(unsigned state, unsigned held)
{
	return (state & ~WAITERS) == held;
}

bool xp_trylock(struct xp_lock *lock)
{
	unsigned held = xp_process_epoch() << 1;
	unsigned state = lock->state;

	return !is_held(state, held) && atomic_compare_exchange_strong(&lock->state, &state, held);
}

void xp_lock(struct xp_lock *lock)
{
	if (xp_trylock(lock))
		return;

	unsigned held = xp_process_epoch() << 1;

	while (is_held(atomic_exchange(&lock->state, held | WAITERS), held))
		XP_SYSCALL(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, held | WAITERS);
}

void xp_unlock(struct xp_lock *lock)
{
	if (atomic_exchange(&lock->state, 0) & WAITERS)
		XP_SYSCALL(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
