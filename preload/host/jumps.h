/*
 * A longjmp or an exception ends calls without running their exit sleds. The stack pointer of the
 * next event shows which, but not when; and not even which, if that event is deeper than they were.
 */
#ifndef XP_PRELOAD_HOST_JUMPS_H
#define XP_PRELOAD_HOST_JUMPS_H

#include <stddef.h>
#include <stdint.h>

#define XP_WATCHED_RETURNS 128

struct xp_thread;

/* An exception may be under way. */
struct xp_unwinding {
	uint64_t ticks; /* when an unwinder last worked on this thread; 0: not since its last event
			 */
	size_t depth;	/* of the open calls then */
	uintptr_t returns[XP_WATCHED_RETURNS]; /* their return addresses, innermost first */
};

/* Context: inside a dl_iterate_phdr callback. */
void xp_jumps_init(void);

/* The caller, whose stack pointer is @stack, is about to longjmp. Context: outside the gate. */
void xp_jumps_notice_longjmp(const void *jump_buffer, uintptr_t stack);

/* An unwinder is looking a frame up, for an exception or a backtrace. Context: as above. */
void xp_jumps_notice_unwinder(void);

/* Before self->sled is recorded, end the calls that were unwound. Context: a ready stream. */
void xp_jumps_settle(struct xp_thread *self);

#endif
