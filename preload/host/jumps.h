/*
 * A longjmp or an exception ends calls without running their exit sleds. The stack pointer of the
 * next event shows which, but not when; and not even which, if that event is deeper than they were.
 */
#ifndef XP_PRELOAD_HOST_JUMPS_H
#define XP_PRELOAD_HOST_JUMPS_H

#include "preload/host/passed_frames.h"

struct xp_thread;

/* An exception may be under way. */
struct xp_unwinding {
	/* When an unwinder last worked on this thread; 0: not since its last event. */
	uint64_t ticks;
	struct xp_passed_frames passed;
};

/* Context: inside a dl_iterate_phdr callback. */
void xp_jumps_init(void);

/* The caller, whose stack pointer is @stack, is about to longjmp. Context: outside the gate. */
void xp_jumps_notice_longjmp(const void *jump_buffer, uintptr_t stack);

/* The same for setcontext. */
void xp_jumps_notice_setcontext(const ucontext_t *context, uintptr_t stack);

/* The same for swapcontext, which is taken to end no call. */
void xp_jumps_notice_swapcontext(const ucontext_t *context, uintptr_t stack);

/* An unwinder looks @address up, for an exception or a backtrace. Context: as above. */
void xp_jumps_notice_unwinder(uintptr_t address, uintptr_t stack);

/* Before self->sled is recorded, end the calls that were unwound. Context: a ready stream. */
void xp_jumps_settle(struct xp_thread *self);

#endif
