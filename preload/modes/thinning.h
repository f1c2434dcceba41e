/* min_duration=: rewriting a thread's block without its short calls. Context: inside the gate. */
#ifndef XP_PRELOAD_MODES_THINNING_H
#define XP_PRELOAD_MODES_THINNING_H

#include "preload/modes/short_calls.h"

struct xp_thread;

/* All zero until a block is thinned. It lasts from thread to thread. */
struct xp_thinning {
	struct xp_short_calls rules;
	struct xp_block *spare;
	size_t size;	     /* of the blocks that there is room for */
	uint32_t generation; /* of the block that was thinned last */
};

/*
 * Thin the current block if the session asks for that; it keeps its place and its sequence. The
 * thread must be caught up, and either be the caller or have its stream ended next.
 * Return: whether it was done.
 */
bool xp_thin_block(struct xp_thread *thread);

void xp_thinning_release(struct xp_thinning *thinning);

#endif
