/* Native stacks: the calls already open at a thread's first event, and backtraces. */
#ifndef XP_PRELOAD_RECORDING_UNWINDER_H
#define XP_PRELOAD_RECORDING_UNWINDER_H

#include "preload/recording/thread.h"

/* Calls dlopen. Context: the program's own, without the session lock. Return: false if absent. */
bool xp_unwinder_load(void);

/* An object was unloaded, so cached unwind rules may be another's now. */
void xp_unwinder_forget_code(void);

/* A walk holds libunwind's lock and the loader's, which a forked child must not inherit. */
void xp_unwinder_pause(void);
void xp_unwinder_resume(void);

/* True while this thread runs libunwind for us. Context: any. */
bool xp_unwinder_is_calling(void);

/* These two start from the event being recorded, and do nothing without libunwind. Context: inside
 * the gate. */

/* Add the traced functions that are open around @sled to @open, if they are on its stack. */
void xp_unwinder_find_open_frames(const struct xp_sled_event *sled, struct xp_open_frames *open);

/* Write an XP_NOTE_BACKTRACE of the function's callers. It takes at most this many words. */
void xp_unwinder_note_backtrace(struct xp_thread *self);
#define XP_BACKTRACE_WORDS (2 + 128)

#endif
