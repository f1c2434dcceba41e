#include "logfmt/reader/blocks.h"
#include "logfmt/reader/chunk.h"
#include "logfmt/reader/prelude.h"
#include "logfmt/reader/replay.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>

#define NS_PER_SECOND 1000000000u

/* A vfork child keeps its place among the threads from one replay to the next. */
struct guest_key {
	uint32_t host;
	uint32_t pid;
	uint32_t thread;
};

static bool begin_lane(struct xp_cursor *cursor, struct xp_lane *lane, struct xp_space *space,
		       uint32_t thread)
{
	struct xp_replay *replay = cursor->replay;
	const struct xp_trace *trace = &replay->reader->trace;
	uint64_t least_ns = trace->files[cursor->file].header.min_duration_ns;

	if (!xp_lane_begin(lane, &replay->machine, space, thread))
		return false;
	lane->unrecorded_ns = least_ns;
	if (least_ns < replay->options.min_duration_ns)
		least_ns = replay->options.min_duration_ns;
	lane->user = cursor;
	lane->min_duration_ns = least_ns < XP_HIDE_ALL ? least_ns : XP_HIDE_ALL - 1;
	/* It is played all the same: a wanted thread may share fibres with it, or be its guest. */
	if (!xp_replay_wants(replay, thread))
		lane->min_duration_ns = XP_HIDE_ALL;
	cursor->lane = lane;
	return true;
}

static void end_lane(struct xp_cursor *cursor, struct xp_lane *lane, uint64_t ns)
{
	struct xp_reader *reader = cursor->replay->reader;

	xp_lane_end(lane, ns);
	if (lane->unknown_ids)
		xp_reader_warn(reader, cursor->file, XP_WARNING_UNKNOWN_ID,
			       "damaged: events of functions that it does not list are left out");
	if (lane->min_duration_ns == XP_HIDE_ALL)
		return;

	struct xp_thread *thread = &reader->trace.threads[lane->thread];
	/* A fibre can bring along the entry of a call that is not counted. */
	uint64_t events =
		lane->events > lane->unrecorded_events ? lane->events - lane->unrecorded_events : 0;

	if (!thread->events)
		thread->first_ns = lane->first_ns < lane->now_ns ? lane->first_ns : lane->now_ns;
	thread->last_ns = lane->now_ns;
	thread->events += events;
	thread->pause_ns += lane->pause_ns;
	reader->trace.events += events;
}

static int compare_guests(const void *left, const void *right)
{
	const struct guest_key *a = left;
	const struct guest_key *b = right;

	return a->host != b->host ? XP_COMPARE(a->host, b->host) : XP_COMPARE(a->pid, b->pid);
}

static int guest_thread(struct xp_reader *reader, uint32_t host, uint32_t pid)
{
	struct guest_key key = { host, pid, 0 };
	struct guest_key **found =
		(struct guest_key **)tfind(&key, &reader->known_guests, compare_guests);

	if (found)
		return (int)(*found)->thread;

	struct xp_thread parent = reader->trace.threads[host];
	struct guest_key *kept = xp_reader_keep(reader, malloc(sizeof(key)));
	int thread = kept ? xp_reader_add_thread(reader, parent.process, pid, pid, parent.name)
			  : -ENOMEM;

	if (thread < 0)
		return thread;
	*kept = (struct guest_key){ host, pid, (uint32_t)thread };
	return tsearch(kept, &reader->known_guests, compare_guests) ? thread : -ENOMEM;
}

static void begin_guest(struct xp_cursor *cursor, uint64_t ns)
{
	const struct xp_track *track = xp_lane_track(&cursor->host);
	int thread = guest_thread(cursor->replay->reader, cursor->host.thread, cursor->guest_pid);

	if (thread < 0) {
		cursor->replay->error = thread;
		return;
	}
	cursor->had_guest = true;
	cursor->guest_space = *cursor->host.space;
	cursor->guest_space.regions.rbh_root = NULL;
	if (!begin_lane(cursor, &cursor->guest, &cursor->guest_space, (uint32_t)thread))
		return;
	xp_lane_copy_base(&cursor->guest, &cursor->host);
	for (uint32_t i = 0; i < track->depth; i++)
		xp_lane_inherit(&cursor->guest, track->calls[i].function, track->calls[i].stack,
				ns);
}

static void end_guest(struct xp_cursor *cursor)
{
	struct xp_lane *guest = &cursor->guest;

	if (cursor->lane != guest)
		return;
	xp_lane_copy_base(&cursor->host, guest);
	end_lane(cursor, guest, 0);
	xp_space_end(&cursor->guest_space, &cursor->replay->machine, guest->now_ns);
	xp_lane_wait(&cursor->host, guest->now_ns);
	cursor->lane = &cursor->host;
}

static void stop_at_damage(struct xp_cursor *cursor, const char *cause)
{
	struct xp_reader *reader = cursor->replay->reader;
	const struct xp_block_ref *block = &cursor->ref;
	uint64_t ns = cursor->lane->now_ns - reader->trace.start_ns;

	cursor->broken = true;
	xp_reader_warn(reader, cursor->file, XP_WARNING_BLOCK,
		       "the block at byte %" PRIu64 " %s: the trace of thread %" PRIu32
		       " stops there, at %" PRIu64 ".%09" PRIu64 " s",
		       block->chunk.offset, cause, block->tid, ns / NS_PER_SECOND,
		       ns % NS_PER_SECOND);
}

static void swap_buffers(struct xp_cursor *cursor)
{
	struct xp_buffer spare = cursor->replay->spare_block;

	cursor->replay->spare_block = cursor->block;
	cursor->block = spare;
}

static void find_block(struct xp_cursor *cursor)
{
	cursor->ref_error = xp_blocks_of_stream(cursor->replay->reader, cursor->stream,
						cursor->next_block, &cursor->ref);
}

static bool load_block(struct xp_cursor *cursor)
{
	struct xp_replay *replay = cursor->replay;
	const struct xp_open_options *options = &replay->reader->options;
	const struct xp_block_ref *ref = &cursor->ref;

	cursor->next_block++;
	swap_buffers(cursor);

	int err = cursor->ref_error ? cursor->ref_error
				    : xp_block_load(replay->reader, ref, &cursor->block);

	if (err == -EBADMSG)
		stop_at_damage(cursor, "is damaged");
	else if (err == -ESTALE)
		stop_at_damage(cursor, "changed while it was being read");
	else if (err)
		replay->error = xp_reader_fail(replay->reader, err, "%s: %s",
					       replay->reader->trace.files[cursor->file].path,
					       strerror(-err));
	if (err)
		return false;
	replay->bytes_done += ref->chunk.size;
	if (options->progress)
		options->progress(options->context, replay->bytes_done, replay->bytes_total);
	xp_lane_set_stacks(&cursor->host, cursor->block.bytes);
	if (cursor->next_block == 1)
		xp_prelude_inherit(cursor);
	cursor->word = xp_block_words(&cursor->block);
	return true;
}

/* A thread holds no buffer between blocks, so that many threads need few. */
static void release_block(struct xp_cursor *cursor)
{
	if (cursor->block.capacity > cursor->replay->spare_block.capacity)
		swap_buffers(cursor);
	free(cursor->block.bytes);
	cursor->block = (struct xp_buffer){ 0 };
	cursor->word = NULL;
}

/* The lane has stopped before the end of the block. Is that where its words end? */
static bool ends_in_order(const struct xp_cursor *cursor)
{
	const struct xp_chunk_ref *chunk = &cursor->ref.chunk;

	if (cursor->lane->stop == XP_LANE_DAMAGED)
		return chunk->cut;
	/* An empty word has a generation. Plain zeros are space that was never written. */
	return *cursor->word || chunk->type == XP_CHUNK_LIVE;
}

static uint64_t next_block_time(struct xp_cursor *cursor)
{
	struct xp_lane *lane = cursor->lane;

	release_block(cursor);
	if (cursor->broken || cursor->next_block == cursor->stream->block_count) {
		end_guest(cursor);
		cursor->stream->last_ns = cursor->host.now_ns;
		if (cursor->host.known_since_ns == UINT64_MAX &&
		    cursor->lane->stop != XP_LANE_FAILED)
			cursor->stream->solitary = !cursor->had_guest && !cursor->host.has_fibres;
		return UINT64_MAX;
	}
	find_block(cursor);
	return xp_lane_horizon(lane, xp_timebase_after(&lane->space->timebase,
						       cursor->ref.start_ticks, lane->now_ns));
}

uint64_t xp_cursor_run(struct xp_cursor *cursor, uint64_t limit_ns)
{
	if (!cursor->word && !load_block(cursor))
		return next_block_time(cursor);

	struct xp_lane *lane = cursor->lane;

	cursor->word = xp_lane_run(lane, cursor->word, xp_block_end(&cursor->block), limit_ns);
	switch (lane->stop) {
	case XP_LANE_WAITING:
		return lane->next_ns;
	case XP_LANE_ASKED:
		end_guest(cursor);
		if (cursor->guest_pid)
			begin_guest(cursor, cursor->host.now_ns);
		return cursor->host.now_ns;
	case XP_LANE_EMPTY:
	case XP_LANE_DAMAGED:
		if (!ends_in_order(cursor))
			stop_at_damage(cursor, "is damaged");
		break;
	case XP_LANE_DONE:
	case XP_LANE_FAILED:
		break;
	}
	return next_block_time(cursor);
}

struct xp_cursor *xp_cursor_begin(struct xp_replay *replay, struct xp_space *space, uint32_t thread)
{
	struct xp_reader *reader = replay->reader;
	struct xp_cursor *cursor = calloc(1, sizeof(*cursor));

	if (!cursor) {
		replay->error = -ENOMEM;
		return NULL;
	}
	cursor->replay = replay;
	cursor->stream = &reader->streams[thread];
	cursor->file = reader->trace.processes[reader->trace.threads[thread].process].file;
	if (!begin_lane(cursor, &cursor->host, space, thread)) {
		free(cursor);
		return NULL;
	}
	if (replay->options.last_events)
		cursor->next_block = xp_prelude_skip(cursor, replay->options.last_events);
	if (cursor->next_block)
		cursor->host.known_since_ns =
			xp_timebase_after(&space->timebase, cursor->stream->leaders[0].start_ticks,
					  cursor->host.now_ns);
	/* The progress bar may take all blocks to be of one size. */
	replay->bytes_done +=
		xp_blocks_bytes(cursor->stream->leaders, cursor->stream->leader_count) /
		cursor->stream->block_count * cursor->next_block;
	find_block(cursor);
	return cursor;
}

void xp_cursor_end(struct xp_cursor *cursor, uint64_t ns)
{
	end_guest(cursor);
	end_lane(cursor, &cursor->host, ns);
	free(cursor->block.bytes);
	free(cursor);
}
