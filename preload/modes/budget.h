/* budget=PERCENT. Context: inside the gate. Without that option these do nothing. */
#ifndef XP_PRELOAD_MODES_BUDGET_H
#define XP_PRELOAD_MODES_BUDGET_H

#include "preload/recording/thread.h"

/* Once in each process that records, after its sink is opened. */
void xp_budget_open(const struct xp_options *options);

/* Sees each run of records of every thread. */
void xp_budget_count(const uint64_t *records, size_t count);

/* At a sled of @function_id, before its record: mute functions if the budget is overdrawn. */
void xp_budget_enforce(struct xp_thread *self, uint32_t function_id);

#endif
