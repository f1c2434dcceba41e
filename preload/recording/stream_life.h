/* Between stream.c, which writes a stream, and stream_life.c, which begins and ends it. */
#ifndef XP_PRELOAD_RECORDING_STREAM_LIFE_H
#define XP_PRELOAD_RECORDING_STREAM_LIFE_H

#include "preload/recording/thread.h"

/* Call once, before the first stream. */
void xp_streams_init(void);

/* At a thread's first passage of the gate, whether or not it will ever record. */
void xp_stream_meet_thread(struct xp_thread *self);

/* Ask the sink for a block; if it fails, go on in private memory and count the events as lost. */
void xp_stream_next_block(struct xp_thread *self);

/* In a forked child: let go of the parent's stream, keeping the open calls. */
void xp_stream_leave_parent(struct xp_thread *self);

void xp_stream_note_frames(struct xp_thread *self, enum xp_frames_reason reason,
			   const struct xp_open_frames *open);

/* Tell the reader that an exit without an entry is no error. */
void xp_stream_note_unknown_frames(struct xp_thread *self);

#endif
