#include "preload/modes/thinning.h"

#include "patcher/sys.h"
#include "preload/file/output.h"
#include "preload/objects/modules.h"
#include "preload/recording/block.h"
#include "preload/recording/clock.h"
#include "preload/session.h"

#include <string.h>

static size_t held_size(size_t block_size)
{
	return block_size / sizeof(uint64_t) * sizeof(struct xp_held_entry);
}

static bool has_exits(uint32_t id)
{
	return !(xp_function_flags(id) & XP_FUNCTION_NO_EXIT_SLED);
}

void xp_thinning_release(struct xp_thinning *thinning)
{
	xp_pages_free(thinning->rules.held, held_size(thinning->size));
	xp_pages_free(thinning->spare, thinning->size);
	*thinning =
		(struct xp_thinning){ .rules.has_inner_stack = thinning->rules.has_inner_stack };
}

static bool prepare(struct xp_thread *thread, size_t block_size)
{
	struct xp_thinning *thinning = &thread->thinning;

	if (thinning->size >= block_size)
		return true;

	xp_thinning_release(thinning);
	thinning->size = xp_page_align(block_size);
	thinning->spare = xp_pages_alloc(thinning->size);
	thinning->rules.held = xp_pages_alloc(held_size(thinning->size));
	thinning->rules.thread = &thread->open;
	thinning->rules.has_exits = has_exits;
	thinning->rules.limit_ticks = xp_clock_ns_to_ticks(xp_session_options()->min_duration_ns);
	if (thinning->spare && thinning->rules.held &&
	    (!xp_output_is_mapped() || xp_output_map(thinning->spare, thinning->size) == 0))
		return true;

	xp_thinning_release(thinning);
	return false;
}

/*
 * The result goes to a spare live block first. That stands in for the block while this is being
 * overwritten, so a kill at any moment leaves one whole copy in the file.
 */
bool xp_thin_block(struct xp_thread *thread)
{
	struct xp_stream *stream = &thread->stream;
	struct xp_block *block = stream->block;

	if (!xp_session_options()->min_duration_ns || !block || stream->discarding ||
	    xp_session_sink()->consume)
		return false;

	size_t size = sizeof(*block) + (stream->capacity + 1) * sizeof(*block->words);

	if (!prepare(thread, size))
		return false;

	struct xp_thinning *thinning = &thread->thinning;

	if (thinning->generation != block->generation)
		thinning->rules.settled = (struct xp_settled){ 0 };

	struct xp_block *spare = thinning->spare;
	struct xp_block head = *block;
	size_t same = thinning->rules.settled.words;
	size_t kept =
		xp_short_calls_drop(&thinning->rules, spare->words, block->words, stream->used);

	head.chunk = xp_chunk_make(XP_CHUNK_LIVE, (uint32_t)thinning->size);
	head.generation = 0;
	*spare = head;
	spare->words[kept] = 0;
	__atomic_store_n(&spare->generation, block->generation, __ATOMIC_RELEASE);

	xp_block_retire(block);
	memcpy(block->words + same, spare->words + same, (kept - same) * sizeof(*block->words));
	xp_block_start(thread, block, size, kept);
	xp_block_retire(spare);
	thinning->generation = block->generation;
	return true;
}
