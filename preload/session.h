/* A session is one period of tracing, from patching to unpatching. There is one at a time. */
#ifndef XP_PRELOAD_SESSION_H
#define XP_PRELOAD_SESSION_H

#include "preload/runtime.h"
#include "preload/session_lock.h"
#include "preload/sink.h"

/*
 * Patch and record, also what is loaded later.
 *
 * Context: the program's own or a helper thread's, without the session lock. May change errno.
 * Return: 0; -EALREADY if a session is running; another negative errno, having said why.
 */
int xp_session_start(const struct xp_options *options);

/* The same, before any of the program's code has run. @options must stay as they are. */
int xp_session_start_at_load(const struct xp_options *options);

/* Finish the trace and unpatch. Context: as above. Return: 0, or -EALREADY if none is running. */
int xp_session_stop(void);

/* The last two, for a caller that holds the session lock. No native stacks are looked for. */
int xp_session_start_locked(const struct xp_options *options);
int xp_session_stop_locked(void);

/*
 * Save what has been recorded so far, and put the file's absolute name in @path: PATH.snap<N> for a
 * ring or a profile, the trace itself for a stream, empty for a sink with no native file.
 *
 * Context: as above. Return: 0; -ESRCH if no session is running; -ENODATA if it has no trace;
 * another negative errno, having said why.
 */
int xp_session_snapshot(char path[PATH_MAX]);

/* The rest may be called in any context. */
bool xp_session_is_running(void);
/* Running, and its sink has been opened in this process. */
bool xp_session_is_open(void);
/* Calls may have been open when the session began. */
bool xp_session_began_mid_run(void);
/* Those of the running session, or else of the last. Before the first, all is 0 or NULL. */
const struct xp_options *xp_session_options(void);
const struct xp_sink *xp_session_sink(void);

/*
 * Open the sink in this process and tell it of new modules. Context: inside the gate.
 * Return: false if no session is running.
 */
bool xp_session_ready(void);

/* The same from outside the gate. Return: false if new modules' records would be useless. */
bool xp_session_announce_modules(void);

/* Context: inside the gate. */
uint32_t xp_session_new_stream(void);
void xp_session_tick(uint64_t ticks);
void xp_session_flush_threads(void);
/* Count an event of a thread that has no block. */
void xp_session_lose_event(void);

/* The process is about to exit or exec: flush every thread. Context: outside the gate. */
void xp_session_end_process(enum xp_ending ending);

#endif
