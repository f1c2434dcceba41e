/*
 * The hot loop: records that enter a deeper call on the current stack, or leave the innermost one.
 * It stops at anything else. Private to the machine.
 */
#ifndef XP_LOGFMT_MACHINE_PLAIN_H
#define XP_LOGFMT_MACHINE_PLAIN_H

#include "logfmt/machine/stack.h"

/* Replay plain records up to @limit_ns. Return: the first word not used. */
const uint64_t *xp_plain_run(struct xp_lane *lane, const uint64_t *words, const uint64_t *end,
			     uint64_t limit_ns);

/* Return: XP_NONE if no function has the id. */
static inline uint32_t xp_space_function(const struct xp_space *space, uint64_t id)
{
	if (!space->functions)
		return id <= XP_ID_MAX ? (uint32_t)id : XP_NONE;
	return id < space->id_count ? space->functions[id] - 1 : XP_NONE;
}

/* The time of a record. 24 bits of ticks times 40 of fraction leave room for the remainder. */
static inline int64_t xp_lane_record_ns(const struct xp_lane *lane, uint64_t word)
{
	uint64_t rate = lane->space->timebase.ns_per_tick;
	uint64_t ticks = xp_record_ticks(word);

	return (int64_t)(lane->base_ns + ticks * (rate >> XP_RATE_SHIFT) +
			 ((lane->base_remainder + ticks * (rate & XP_RATE_FRACTION)) >>
			  XP_RATE_SHIFT));
}

/* When the outermost call that is held back will have lasted long enough; else UINT64_MAX. */
static inline uint64_t xp_lane_due_ns(const struct xp_lane *lane)
{
	const struct xp_stack *stack = lane->current;
	const struct xp_call *call = &stack->track.calls[stack->shown];

	if (stack->shown == stack->track.depth || lane->min_duration_ns == XP_HIDE_ALL)
		return UINT64_MAX;
	return call->start_ns + (stack->away_ns - call->total_ns) + lane->min_duration_ns;
}

#endif
