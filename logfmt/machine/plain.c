#include "logfmt/machine/plain.h"

#define unlikely(condition) __builtin_expect(!!(condition), 0)

static inline uint64_t stop_time(const struct xp_lane *lane, uint64_t limit_ns)
{
	uint64_t due_ns = xp_lane_due_ns(lane);

	return due_ns <= limit_ns ? due_ns - 1 : limit_ns;
}

/* A record is left to the caller if a note follows it, since the note may be about it. */
static inline __attribute__((always_inline)) const uint64_t *run(struct xp_lane *lane,
								 const uint64_t *word,
								 const uint64_t *end,
								 uint64_t limit_ns, bool filtering)
{
	struct xp_machine *machine = lane->machine;
	struct xp_stack *stack = lane->current;
	struct xp_call *top = xp_stack_top(stack);
	uint64_t stop_ns = filtering ? stop_time(lane, limit_ns) : limit_ns;

	for (; word + 1 < end && xp_word_kind(word[1]) != XP_KIND_NOTE; word++) {
		uint64_t record = *word;
		uint64_t address = lane->base_stack + xp_record_stack(record);
		uint32_t function = xp_space_function(lane->space, xp_record_id(record));
		uint64_t ns = (uint64_t)xp_lane_record_ns(lane, record);

		if (unlikely(ns < lane->now_ns || ns > stop_ns || address >= lane->window.high))
			break;
		if (xp_word_kind(record) == XP_KIND_ENTRY) {
			if (unlikely(address >= top->stack || address < lane->window.low ||
				     function == XP_NONE || stack->track.depth == stack->capacity))
				break;
			xp_call_open(stack, ++top, ++stack->track.depth, function, 0, address, ns);
			if (filtering)
				stop_ns = stop_time(lane, limit_ns);
			else if (machine->enter)
				machine->enter(machine->context, &stack->track, top);
		} else {
			if (unlikely(address != top->stack || function != top->function ||
				     address < lane->window.low))
				break;
			xp_call_unlink(stack, top);
			if (!filtering || stack->shown == stack->track.depth) {
				xp_call_close(stack, top, (record & 1) * XP_CALL_TAIL, ns);
				if (machine->leave)
					machine->leave(machine->context, &stack->track, top);
				stack->shown -= filtering;
			}
			top--;
			stack->track.depth--;
			if (filtering)
				stop_ns = stop_time(lane, limit_ns);
		}
		lane->now_ns = ns;
	}
	if (!filtering)
		stack->shown = stack->track.depth;
	return word;
}

const uint64_t *xp_plain_run(struct xp_lane *lane, const uint64_t *words, const uint64_t *end,
			     uint64_t limit_ns)
{
	const uint64_t *next;

	if (xp_word_kind(*words) == XP_KIND_NOTE)
		return words;
	if (limit_ns > INT64_MAX)
		limit_ns = INT64_MAX;
	if (lane->min_duration_ns)
		next = run(lane, words, end, limit_ns, true);
	else
		next = run(lane, words, end, limit_ns, false);
	lane->events += (uint64_t)(next - words);
	return next;
}
