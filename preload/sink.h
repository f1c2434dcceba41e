/*
 * A sink decides what becomes of records. A mode is a sink, so it adds nothing to the hot path.
 *
 * Context: every operation runs inside the gate. One that is given a thread holds that thread's
 * lock, but may run on another thread, and the owner's hot path may be adding records meanwhile.
 * Only open() and next_block() are required.
 */
#ifndef XP_PRELOAD_SINK_H
#define XP_PRELOAD_SINK_H

#include "logfmt/format.h"
#include "preload/options/options.h"

#include <stddef.h>

#define XP_SINK_STATE_SIZE 512

struct xp_thread;

struct xp_sink {
	/* Once in each process that records. Return: 0, or a negative errno, having said why. */
	int (*open)(const struct xp_options *options);
	/* Before any of its functions is recorded. Return: 0, or a negative errno. */
	int (*add_module)(const struct xp_module_chunk *module);

	/* Return: a number for a new stream. By default they count from 1 in the process. */
	uint32_t (*new_stream)(void);

	/*
	 * Deal with the thread's full block, if it has one, and give it another by calling
	 * xp_block_start(). Return: 0; on a negative errno the thread's events count as lost.
	 */
	int (*next_block)(struct xp_thread *thread);
	/* Sees every word once, in order, in runs that hold one whole note or only records. */
	void (*consume)(struct xp_thread *thread, const uint64_t *words, size_t count);
	/* Make what the thread has recorded so far outlast the process; it may go on recording. */
	void (*flush)(struct xp_thread *thread);
	/* The trace is ending: write what is only in memory. Called for dead threads too. */
	void (*save)(struct xp_thread *thread);
	/* The thread is dead or the session is stopping. Its sink_state passes to the next. */
	void (*end_stream)(struct xp_thread *thread);
	/* Free what sink_state points to, writing nothing: in a forked child it is the parent's. */
	void (*release)(struct xp_thread *thread);

	/*
	 * For a sink that keeps open calls for each thread: makecontext has been given this stack,
	 * or the thread is about to go on at @stack. Context: the owner; these may visit other
	 * threads.
	 */
	void (*new_fibre)(struct xp_thread *thread, uintptr_t low, uintptr_t high);
	void (*resume_fibre)(struct xp_thread *thread, uintptr_t stack);

	/* After every thread's flush. XP_ENDING_NONE takes it back: an exec has failed. */
	void (*set_ending)(enum xp_ending ending);
	void (*count_lost)(uint64_t events);
	/* Called on every detour that records, so it must be quick. */
	void (*tick)(uint64_t ticks);
	/* The session has stopped, and every stream has ended. */
	void (*close)(void);
	/*
	 * Save a copy of what there is now, and put its name in @path, of PATH_MAX bytes. Context:
	 * the session lock, outside the gate. Return: 0, or a negative errno, having said why.
	 */
	int (*snapshot)(char *path);

	/* Begin every block with the open calls, and not only where that costs under 1%. */
	bool checkpoints_every_block;
	/* A dead thread's window holds private data that is still needed. */
	bool keeps_window;
};

extern const struct xp_sink xp_stream_sink;

#endif
