#ifndef XP_PRELOAD_MODES_RING_H
#define XP_PRELOAD_MODES_RING_H

#include "preload/modes/snapshot.h"

/* An xp_snapshot_fill: copy every thread's ring, taking no lock of theirs. */
int xp_rings_copy(struct xp_snapshot *snapshot);

#endif
