/*
 * The loop is bound by its number of instructions, so it copies all that is constant into locals,
 * tests stack pointers where they lie in the record, and takes a leaf's two records in one step.
 */
#include "logfmt/machine/plain.h"

#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define INLINE		    static inline __attribute__((always_inline))

#define KEY_MASK ((uint32_t)XP_ID_MAX << XP_ID_SHIFT)

enum variant {
	TALLYING,
	CALLING,
	FILTERING, /* by min_duration_ns */
};

struct loop {
	struct xp_lane *lane;
	struct xp_machine *machine;
	struct xp_stack *stack;
	struct xp_stack table; /* a copy, for its hash table */
	struct xp_space space;
	struct xp_call *top;
	const struct xp_call *last_slot;
	struct xp_tally *tally;
	uint32_t depth;
	uint64_t base_stack;
	uint64_t base_ns;
	uint64_t base_remainder;
	uint64_t now_ns;
	uint64_t stop_ns;
	uint64_t limit_ns;
};

INLINE uint64_t time_of(const struct loop *loop, uint64_t record)
{
	return xp_timebase_offset(loop->base_ns, loop->base_remainder,
				  loop->space.timebase.ns_per_tick, record);
}

INLINE uint32_t flags_of_exit(uint64_t record)
{
	return (record & XP_KIND_TAIL & ~XP_KIND_EXIT) * XP_CALL_TAIL;
}

INLINE void stop_when_due(struct loop *loop)
{
	loop->stack->track.depth = loop->depth;

	uint64_t due_ns = xp_lane_due_ns(loop->lane);

	loop->stop_ns = due_ns <= loop->limit_ns ? due_ns - 1 : loop->limit_ns;
}

/* Return: whether @exit is the plain exit of @entry, and the call is tallied. */
INLINE bool tally_leaf(struct loop *loop, uint64_t entry, uint64_t exit, uint64_t next,
		       uint32_t function)
{
	/* Only the time differs, and the kind has gained the bit of both exits. */
	if (((entry ^ exit) & ~(XP_TICKS_MASK | XP_KIND_ENTRY)) != XP_KIND_EXIT)
		return false;

	uint64_t end_ns = time_of(loop, exit);
	uint64_t total_ns = end_ns - loop->now_ns;

	if (unlikely(xp_word_kind(next) == XP_KIND_NOTE) || unlikely(end_ns < loop->now_ns) ||
	    unlikely(end_ns > loop->stop_ns))
		return false;

	bool recursive =
		xp_stack_holds(&loop->table, *xp_stack_bucket(&loop->table, function), function);

	*loop->tally++ =
		(struct xp_tally){ function, flags_of_exit(exit) | recursive * XP_CALL_RECURSIVE,
				   total_ns, total_ns };
	loop->top->self_ns += total_ns;
	loop->now_ns = end_ns;
	return true;
}

INLINE void replay_entry(struct loop *loop, enum variant variant, uint32_t key, uint32_t function,
			 uint64_t address)
{
	struct xp_call *call = ++loop->top;

	xp_call_open(call, function, 0, address, loop->now_ns);
	xp_call_link(&loop->table, xp_stack_bucket(&loop->table, function), call, ++loop->depth);
	call->key = key;
	if (variant == FILTERING) {
		stop_when_due(loop);
	} else if (variant == CALLING && loop->machine->enter) {
		loop->stack->track.depth = loop->depth;
		loop->machine->enter(loop->machine->context, &loop->stack->track, call);
	}
}

INLINE void replay_exit(struct loop *loop, enum variant variant, uint64_t record)
{
	struct xp_call *call = loop->top--;
	uint32_t depth = loop->depth--;
	uint64_t total_ns = loop->now_ns - call->start_ns;

	*xp_stack_bucket(&loop->table, call->function) = call->link;
	if (variant == TALLYING) {
		*loop->tally++ =
			(struct xp_tally){ call->function, call->flags | flags_of_exit(record),
					   total_ns, total_ns - call->self_ns };
		loop->top->self_ns += total_ns;
	} else if (variant == CALLING || loop->stack->shown == depth) {
		xp_call_close(call, flags_of_exit(record), loop->now_ns, total_ns);
		loop->stack->track.depth = depth;
		if (loop->machine->leave)
			loop->machine->leave(loop->machine->context, &loop->stack->track, call);
		if (variant == FILTERING)
			loop->stack->shown--;
	} else if (total_ns < loop->lane->unrecorded_ns) {
		loop->lane->unrecorded_events += 2;
	}
	if (variant == FILTERING)
		stop_when_due(loop);
}

/* The records in the window are those up to @span above @lowest. Return: false if none are. */
static bool window_records(const struct xp_lane *lane, uint64_t *lowest, uint64_t *span)
{
	const struct xp_bounds window = lane->window;
	uint64_t low = window.low > lane->base_stack ? window.low - lane->base_stack : 0;
	uint64_t high = window.high > lane->base_stack ? window.high - lane->base_stack : 0;

	if (high > XP_STACK_SPAN)
		high = XP_STACK_SPAN;
	if (low >= high)
		return false;
	low = (low + XP_STACK_UNIT - 1) / XP_STACK_UNIT;
	high = (high + XP_STACK_UNIT - 1) / XP_STACK_UNIT;
	*lowest = low << XP_STACK_SHIFT;
	*span = ((high - low) << XP_STACK_SHIFT) - 1;
	return low < high;
}

/* A record is left to the caller if a note follows it, since the note may be about it. */
INLINE const uint64_t *run(struct xp_lane *lane, const uint64_t *word, const uint64_t *last,
			   uint64_t limit_ns, enum variant variant, struct xp_tally **tallies)
{
	struct xp_stack *stack = lane->current;
	struct loop loop = {
		.lane = lane,
		.machine = lane->machine,
		.stack = stack,
		.table = { .track.calls = stack->track.calls,
			   .buckets = stack->buckets,
			   .bucket_mask = stack->bucket_mask },
		.space = *lane->space,
		.tally = tallies ? *tallies : NULL,
		.top = xp_stack_top(stack),
		.last_slot = stack->track.calls + stack->capacity - 1,
		.depth = stack->track.depth,
		.base_stack = lane->base_stack,
		.base_ns = lane->base_ns,
		.base_remainder = lane->base_remainder,
		.now_ns = lane->now_ns,
		.stop_ns = limit_ns,
		.limit_ns = limit_ns,
	};
	uint64_t lowest;
	uint64_t span;

	if (!window_records(lane, &lowest, &span))
		return word;
	if (variant == FILTERING)
		stop_when_due(&loop);
	for (uint64_t next = *word; word < last; word++) {
		uint64_t record = next;
		uint64_t address = loop.base_stack + (record >> XP_STACK_SHIFT) * XP_STACK_UNIT;
		uint64_t ns = time_of(&loop, record);
		uint32_t key = ((uint32_t)record & KEY_MASK) | XP_KIND_TAIL;

		next = word[1];
		if (unlikely(xp_word_kind(next) == XP_KIND_NOTE) || unlikely(ns < loop.now_ns) ||
		    unlikely(ns > loop.stop_ns) || unlikely(record - lowest > span))
			break;
		if (record & XP_KIND_EXIT) {
			if (unlikely(address != loop.top->stack || key != loop.top->key))
				break;
			loop.now_ns = ns;
			replay_exit(&loop, variant, record);
			continue;
		}

		uint32_t function = xp_space_function(&loop.space, key >> XP_ID_SHIFT);

		if (unlikely(address >= loop.top->stack || function == XP_NONE ||
			     loop.top == loop.last_slot))
			break;
		loop.now_ns = ns;
		if (variant == TALLYING && tally_leaf(&loop, record, next, word[2], function))
			next = (++word)[1];
		else
			replay_entry(&loop, variant, key, function, address);
	}
	if (tallies)
		*tallies = loop.tally;
	lane->now_ns = loop.now_ns;
	stack->track.depth = loop.depth;
	if (variant != FILTERING)
		stack->shown = loop.depth;
	return word;
}

/* Not inlined, as the sinks in the traced process have little stack to spare. */
static __attribute__((noinline)) const uint64_t *
run_in_batches(struct xp_lane *lane, const uint64_t *word, const uint64_t *last, uint64_t limit_ns)
{
	struct xp_machine *machine = lane->machine;
	struct xp_tally batch[XP_MAX_TALLIES];
	const uint64_t *batch_last;

	do {
		struct xp_tally *end = batch;

		batch_last = last - word > XP_MAX_TALLIES ? word + XP_MAX_TALLIES : last;
		word = run(lane, word, batch_last, limit_ns, TALLYING, &end);
		if (end != batch)
			machine->tally(machine->context, batch, (size_t)(end - batch));
	} while (word >= batch_last && word < last && machine->tally);
	return word;
}

const uint64_t *xp_plain_run(struct xp_lane *lane, const uint64_t *words, const uint64_t *end,
			     uint64_t limit_ns)
{
	uint64_t muting_ns = lane->space->muting_ns;
	const uint64_t *next;

	/* The loop looks two words ahead. */
	if (end - words <= 2 || xp_word_kind(*words) == XP_KIND_NOTE)
		return words;
	if (limit_ns > INT64_MAX)
		limit_ns = INT64_MAX;
	if (muting_ns && limit_ns >= muting_ns)
		limit_ns = muting_ns - 1;
	if (lane->min_duration_ns)
		next = run(lane, words, end - 2, limit_ns, FILTERING, NULL);
	else if (lane->machine->tally && !lane->machine->enter)
		next = run_in_batches(lane, words, end - 2, limit_ns);
	else
		next = run(lane, words, end - 2, limit_ns, CALLING, NULL);
	lane->events += (uint64_t)(next - words);
	return next;
}
