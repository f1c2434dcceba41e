/* From ticks to nanoseconds, exactly and without 128-bit integers. */
#ifndef XP_LOGFMT_TIMEBASE_H
#define XP_LOGFMT_TIMEBASE_H

#include "logfmt/format.h"

/* The ns_per_tick of a clock that counts nanoseconds. */
#define XP_RATE_NANOSECONDS ((uint64_t)1 << XP_RATE_SHIFT)
#define XP_RATE_FRACTION    (XP_RATE_NANOSECONDS - 1)

struct xp_timebase {
	uint64_t start_ticks;
	uint64_t start_ns;
	uint64_t ns_per_tick; /* scaled by 2^XP_RATE_SHIFT */
};

/* The length of @ticks, rounded down. */
static inline uint64_t xp_timebase_span(const struct xp_timebase *timebase, uint64_t ticks)
{
	const unsigned half = XP_RATE_SHIFT / 2;
	uint64_t fraction = timebase->ns_per_tick & XP_RATE_FRACTION;
	uint64_t middle = (ticks & XP_RATE_FRACTION) >> half;
	uint64_t low = ticks & (XP_RATE_FRACTION >> half);

	return ticks * (timebase->ns_per_tick >> XP_RATE_SHIFT) +
	       (ticks >> XP_RATE_SHIFT) * fraction +
	       ((middle * fraction + (low * fraction >> half)) >> half);
}

/* What xp_timebase_signed() rounds away, scaled by 2^XP_RATE_SHIFT. */
static inline uint64_t xp_timebase_remainder(const struct xp_timebase *timebase, uint64_t ticks)
{
	return (ticks - timebase->start_ticks) * timebase->ns_per_tick & XP_RATE_FRACTION;
}

/* The instant @ticks, which may precede the start. */
static inline int64_t xp_timebase_signed(const struct xp_timebase *timebase, uint64_t ticks)
{
	uint64_t since = ticks - timebase->start_ticks;

	if ((int64_t)since >= 0)
		return (int64_t)(timebase->start_ns + xp_timebase_span(timebase, since));
	return (int64_t)(timebase->start_ns - xp_timebase_span(timebase, -since) -
			 (xp_timebase_remainder(timebase, ticks) != 0));
}

/* The instant @ticks, but no earlier than @floor_ns. Times stay below 2^63. */
static inline uint64_t xp_timebase_after(const struct xp_timebase *timebase, uint64_t ticks,
					 uint64_t floor_ns)
{
	int64_t ns = xp_timebase_signed(timebase, ticks);

	return ns < (int64_t)floor_ns ? floor_ns : (uint64_t)ns;
}

#endif
