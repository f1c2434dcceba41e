/*
 * A lock that a forked child finds open, whoever held it in the parent. Zero is unlocked.
 *
 * Context: any, after xp_process_init(). A lock that the detour takes must be held only with
 * signals blocked.
 */
#ifndef XP_PRELOAD_SUPPORT_LOCK_H
#define XP_PRELOAD_SUPPORT_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

struct xp_lock {
	atomic_uint state;
};

void xp_lock(struct xp_lock *lock);
bool xp_trylock(struct xp_lock *lock);
void xp_unlock(struct xp_lock *lock);

#endif
