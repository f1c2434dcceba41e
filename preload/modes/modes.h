/* The sinks of mode=ring and mode=profile. */
#ifndef XP_PRELOAD_MODES_MODES_H
#define XP_PRELOAD_MODES_MODES_H

#include "preload/sink.h"

extern const struct xp_sink xp_ring_sink;
extern const struct xp_sink xp_profile_sink;

#endif
