#ifndef XP_PRELOAD_STACK_BOUNDS_H
#define XP_PRELOAD_STACK_BOUNDS_H

#include "preload/open_frames.h"

/* Call when the library is loaded. */
void xp_stack_bounds_init(void);

/* The calling thread's own stack, whichever it runs on now; empty if unknown. Context: any. */
struct xp_range xp_own_stack(void);

/* Its alternate signal stack; empty if it has none. */
struct xp_range xp_signal_stack(void);

#endif
