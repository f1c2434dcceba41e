/*
 * The frames that an unwinder has passed. It may be throwing or only taking a backtrace, and it
 * never says where it lands. But a call whose saved registers have been overwritten since is dead,
 * and so are all those inside it.
 *
 * Context: any, on the thread that owns the list.
 */
#ifndef XP_PRELOAD_HOST_PASSED_FRAMES_H
#define XP_PRELOAD_HOST_PASSED_FRAMES_H

#include "trampolines/caller.h"

#define XP_PASSED_FRAMES_KEPT 16
#define XP_PROBED_PAGES	      4

struct xp_passed_frame {
	struct xp_saved_words saved;
	uintptr_t digest; /* of those words */
	uintptr_t walker; /* the unwinder's stack pointer */
};

/* Pages that could be read a moment ago. Each is one word, as a signal handler may add others. */
struct xp_probed_pages {
	uintptr_t stack; /* of the code that they were probed for */
	uintptr_t numbers[XP_PROBED_PAGES];
};

struct xp_passed_frames {
	/* The latest ones, which are the nearest to the landing. */
	size_t count;
	struct xp_passed_frame latest[XP_PASSED_FRAMES_KEPT];

	/* The latest walk. */
	struct xp_passed_frame first;
	uintptr_t reached;
	bool is_unwinding;
	struct xp_probed_pages probed;
};

void xp_passed_frames_clear(struct xp_passed_frames *passed);

/*
 * An unwinder whose stack pointer is @stack asks for the rules of @address. Nothing is added if its
 * registers are not where GCC's unwinder has them.
 */
void xp_passed_frames_add(struct xp_passed_frames *passed, uintptr_t address, uintptr_t stack);

/*
 * @stack is the program's stack pointer now.
 * Return: the stack pointer on entry of the outermost call that is dead, or 0.
 */
uintptr_t xp_passed_frames_outermost_dead(const struct xp_passed_frames *passed, uintptr_t stack);

#endif
