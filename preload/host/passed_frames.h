/*
 * The frames that an unwinder has passed. It may be throwing or only taking a backtrace, and it
 * never says where it lands. But a call whose saved registers have been overwritten since is dead,
 * and so are all those inside it.
 *
 * Context: any, on the thread that owns the list.
 */
#ifndef XP_PRELOAD_HOST_PASSED_FRAMES_H
#define XP_PRELOAD_HOST_PASSED_FRAMES_H

#include "preload/recording/open_frames.h"
#include "trampolines/caller.h"

#define XP_PASSED_FRAMES_KEPT 16

struct xp_passed_frame {
	struct xp_saved_words saved;
	uintptr_t digest; /* of those words */
	uintptr_t walker; /* the unwinder's stack pointer */
};

struct xp_passed_frames {
	/* The latest ones, which are the nearest to the landing. */
	size_t count;
	struct xp_passed_frame latest[XP_PASSED_FRAMES_KEPT];

	/* The latest walk. */
	struct xp_passed_frame first;
	uintptr_t reached;
	bool is_unwinding;
};

void xp_passed_frames_clear(struct xp_passed_frames *passed);

/*
 * An unwinder whose stack pointer is @stack asks for the rules of @address. @own is the thread's
 * stack. Return: false if its registers are not where GCC's unwinder has them.
 */
bool xp_passed_frame_find(struct xp_passed_frame *frame, uintptr_t address, uintptr_t stack,
			  struct xp_range own);

void xp_passed_frames_add(struct xp_passed_frames *passed, const struct xp_passed_frame *frame);

/* Return: the stack pointer on entry of the outermost call that is dead, or 0. */
uintptr_t xp_passed_frames_outermost_dead(const struct xp_passed_frames *passed,
					  struct xp_range own);

#endif
