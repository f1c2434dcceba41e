/* Words in full generality: unwinding, notes and turn-taking. plain.c has the common case. */
#include "logfmt/machine/machine.h"

#include "logfmt/machine/plain.h"
#include "logfmt/machine/region.h"
#include "logfmt/machine/switch.h"

#define FRAME_WORDS (sizeof(struct xp_open_frame) / sizeof(uint64_t))
/* How many notes may lie between a record and a note about it. */
#define NOTES_AHEAD 4

const struct xp_track *xp_lane_track(const struct xp_lane *lane)
{
	return &lane->current->track;
}

struct xp_bounds xp_lane_room(const struct xp_lane *lane)
{
	uint64_t top = xp_stack_top(lane->current)->stack;

	return (struct xp_bounds){ lane->window.low,
				   top < lane->window.high ? top : lane->window.high };
}

void xp_lane_reveal(struct xp_lane *lane)
{
	if (lane->min_duration_ns != XP_HIDE_ALL)
		xp_stack_reveal(lane->machine, lane->current, lane->current->track.depth);
}

/* For a stack that the lane has just switched to; must_wait() has done it for the one before. */
static void reveal_due(struct xp_lane *lane, uint64_t ns)
{
	while (xp_lane_due_ns(lane) <= ns)
		xp_stack_reveal(lane->machine, lane->current, lane->current->shown + 1);
}

void xp_lane_wait(struct xp_lane *lane, uint64_t ns)
{
	if (ns > lane->now_ns)
		lane->now_ns = ns;
	if (lane->first_ns == UINT64_MAX)
		lane->first_ns = lane->now_ns;
}

static void open_call(struct xp_lane *lane, uint32_t function, uint32_t flags, uint64_t address)
{
	lane->has_history = true;
	if (xp_stack_push(lane->machine, lane->current, function, flags, address, lane->now_ns))
		xp_lane_reveal(lane);
}

void xp_lane_inherit(struct xp_lane *lane, uint32_t function, uint64_t stack, uint64_t ns)
{
	xp_lane_wait(lane, ns);
	open_call(lane, function, XP_CALL_INHERITED, stack);
}

/* Return: the note of @type about the event's record, or NULL. */
static const uint64_t *note_about(const struct xp_event *event, enum xp_note_type type)
{
	const uint64_t *note = event->word + 1;

	for (unsigned i = 0; i < NOTES_AHEAD && note < event->end; i++) {
		if (xp_word_kind(*note) != XP_KIND_NOTE || !xp_note_is_whole(note, event->end))
			break;
		if (xp_note_type(*note) == type)
			return note;
		note += 1 + xp_note_words(*note);
	}
	return NULL;
}

static void set_argument(struct xp_call *call, const uint64_t *note)
{
	if (note && xp_note_words(*note) >= 2) {
		call->argument = note[2];
		call->flags |= XP_CALL_HAS_ARGUMENT;
	}
}

/* Calls up to this depth are on another stack than the window's, so their addresses say nothing. */
static uint32_t floor_depth(const struct xp_lane *lane)
{
	return lane->handler_depth == XP_NONE ? 0 : lane->handler_depth;
}

/* How many of the open calls can have made a call of @function at the event's address? */
static uint32_t callers_of(const struct xp_lane *lane, const struct xp_event *event,
			   uint32_t function)
{
	const struct xp_call *calls = lane->current->track.calls;
	uint32_t depth = lane->current->track.depth;
	uint32_t callers = 0;

	for (; depth > floor_depth(lane) && calls[depth - 1].stack <= event->address; depth--) {
		const struct xp_call *call = &calls[depth - 1];

		/* Without a frame there is no recursion: its earlier call was unwound. */
		if (call->function == function)
			callers = 0;
		else if (!callers && call->stack == event->address &&
			 xp_lane_misses(lane, call->function, event->ns, XP_MISSING_FRAME))
			callers = depth;
	}
	return callers ? callers : depth;
}

static void replay_entry(struct xp_lane *lane, const struct xp_event *event, uint32_t function)
{
	const struct xp_call *calls = lane->current->track.calls;
	uint32_t depth = callers_of(lane, event, function);

	/* A muted call may have ended unseen, and must not adopt all that follows. */
	while (lane->space->muting_ns && depth > floor_depth(lane) &&
	       xp_lane_misses(lane, calls[depth - 1].function, event->ns, XP_MISSING_EXIT))
		depth--;
	xp_stack_unwind(lane, depth, XP_CALL_UNWOUND, event->ns);
	xp_lane_wait(lane, event->ns);

	struct xp_call *call =
		xp_stack_push(lane->machine, lane->current, function, 0, event->address, event->ns);

	if (!call)
		return;
	set_argument(call, note_about(event, XP_NOTE_ARGUMENT));
	if (!lane->min_duration_ns)
		xp_lane_reveal(lane);
}

/* An exit has no entry. Return: whether its call began before the trace, and is now open. */
static bool adopt_exit(struct xp_lane *lane, const struct xp_event *event, uint32_t function)
{
	struct xp_machine *machine = lane->machine;
	struct xp_stack *stack = lane->current;

	if (xp_lane_misses(lane, function, event->ns, XP_MISSING_ENTRY))
		return false;
	if (stack->track.depth && !(xp_stack_top(stack)->flags & XP_CALL_INHERITED) &&
	    !lane->has_lost) {
		machine->unmatched_exits++;
		return false;
	}
	open_call(lane, function, XP_CALL_INHERITED, event->address);
	return !machine->error;
}

static void replay_exit(struct xp_lane *lane, const struct xp_event *event, uint32_t function)
{
	struct xp_stack *stack = lane->current;
	uint32_t depth = callers_of(lane, event, function);
	const struct xp_call *call = &stack->track.calls[depth];
	bool matches = depth < stack->track.depth && call->stack == event->address &&
		       call->function == function;
	uint32_t flags = xp_word_kind(*event->word) == XP_KIND_TAIL ? XP_CALL_TAIL : 0;

	xp_stack_unwind(lane, depth + matches, XP_CALL_UNWOUND, event->ns);
	xp_lane_wait(lane, event->ns);
	if (!matches && !adopt_exit(lane, event, function))
		return;
	if (note_about(event, XP_NOTE_TRIGGER))
		flags |= XP_CALL_TRIGGER;
	xp_stack_pop(lane->machine, stack, flags, event->ns);
}

static void replay_record(struct xp_lane *lane, struct xp_event *event)
{
	uint32_t function = xp_space_function(lane->space, xp_record_id(*event->word));

	if (function == XP_NONE || event->address == UINT64_MAX) {
		lane->unknown_ids++;
		return;
	}
	event->entered = xp_word_kind(*event->word) == XP_KIND_ENTRY ? function : XP_NONE;
	if (!xp_switch_to_event(lane, event))
		return;
	/* A fibre can come from a thread whose clock is ahead. */
	if (event->ns < lane->now_ns)
		event->ns = lane->now_ns;
	reveal_due(lane, event->ns);
	lane->events++;
	lane->has_history = true;
	if (xp_word_kind(*event->word) == XP_KIND_ENTRY)
		replay_entry(lane, event, function);
	else
		replay_exit(lane, event, function);
}

/* Open those of the note's frames that are not open yet. */
static void replay_frames(struct xp_lane *lane, const uint64_t *note, uint64_t ns)
{
	bool checkpoint = xp_note_value(*note) == XP_FRAMES_CHECKPOINT;
	bool of_fibre = xp_note_value(*note) == XP_FRAMES_OF_FIBRE;
	const struct xp_open_frame *frame = (const struct xp_open_frame *)(note + 3);
	const struct xp_track *track = &lane->own->track;
	uint32_t depth = 0;

	if (checkpoint && lane->has_history)
		return;
	lane->has_history = true;
	if (!of_fibre)
		xp_switch_home(lane, ns);
	for (size_t left = (xp_note_words(*note) - 2) / FRAME_WORDS; left; left--, frame++) {
		uint32_t function = xp_space_function(lane->space, frame->function_id);
		uint64_t entry_ns =
			xp_timebase_after(&lane->space->timebase, frame->entry_ticks, 0);

		if (function == XP_NONE || lane->machine->error ||
		    xp_lane_misses(lane, function, ns, XP_MISSING_EXIT))
			continue;
		if (of_fibre) {
			struct xp_event event = { note, note, frame->stack, ns, XP_NONE };

			if (frame->stack == UINT64_MAX || !xp_switch_to_event(lane, &event))
				continue;
			depth = track == xp_lane_track(lane) && depth <= track->depth ? depth : 0;
			track = xp_lane_track(lane);
		}
		while (depth < track->depth && track->calls[depth].stack > frame->stack)
			depth++;
		if (depth < track->depth && track->calls[depth].stack == frame->stack &&
		    track->calls[depth].function == function) {
			depth++;
			continue;
		}
		xp_stack_unwind(lane, depth++, XP_CALL_UNWOUND,
				ns > lane->now_ns ? ns : lane->now_ns);
		if (checkpoint && frame->entry_ticks && entry_ns >= lane->known_since_ns) {
			xp_lane_wait(lane, entry_ns < ns ? entry_ns : ns);
			open_call(lane, function, 0, frame->stack);
		} else {
			/* After skipping, the calls inside it can be older than the note. */
			xp_lane_wait(lane, lane->known_since_ns < ns ? lane->known_since_ns : ns);
			open_call(lane, function, XP_CALL_INHERITED, frame->stack);
		}
	}
}

static void replay_pause(struct xp_lane *lane, uint64_t ticks, uint64_t ns)
{
	uint64_t length = xp_timebase_span(&lane->space->timebase, ticks);

	lane->latest_pause_ns = length < ns - lane->now_ns ? length : ns - lane->now_ns;
	xp_stack_stamp(lane->current);
	lane->current->pause_ns += lane->latest_pause_ns;
	lane->pause_ns += lane->latest_pause_ns;
}

static void replay_jump(struct xp_lane *lane, const uint64_t *note, uint64_t ns)
{
	struct xp_event event = { note, note, note[2], ns, XP_NONE };
	bool switches = xp_note_value(*note) == XP_JUMP_GOES_THERE &&
			xp_switch_is_known(lane, event.address);

	if ((!switches && !xp_switch_is_current(lane, event.address)) ||
	    !xp_switch_to_event(lane, &event))
		return;

	const struct xp_track *track = &lane->current->track;
	uint32_t depth = track->depth;

	while (depth > floor_depth(lane) && track->calls[depth - 1].stack <= event.address)
		depth--;
	xp_stack_unwind(lane, depth, XP_CALL_UNWOUND, ns > lane->now_ns ? ns : lane->now_ns);
}

static void replay_stack(struct xp_lane *lane, const uint64_t *note, uint64_t ns)
{
	/* On Arm a call pushes nothing, so a fibre's first function is at the very end. */
	struct xp_bounds fibre = { note[2] + 1, note[3] + 1 };

	xp_lane_wait(lane, ns);
	if (xp_note_value(*note) == XP_STACK_FIBRE)
		xp_switch_declare_fibre(lane, fibre);
	else if (xp_note_value(*note) == XP_STACK_OLD_FIBRE)
		xp_switch_declare_old_fibre(lane, fibre);
	else if (xp_note_value(*note) == XP_STACK_SIGNAL)
		xp_switch_declare_signal_stack(lane, (struct xp_bounds){ note[2], note[3] });
}

static void replay_note(struct xp_lane *lane, const uint64_t *note, uint64_t ns)
{
	switch (xp_note_type(*note)) {
	case XP_NOTE_PAUSE:
		replay_pause(lane, note[2], ns);
		break;
	case XP_NOTE_LOST:
		lane->has_lost = true;
		break;
	case XP_NOTE_FRAMES:
		replay_frames(lane, note, ns);
		break;
	case XP_NOTE_STACK:
		replay_stack(lane, note, ns);
		break;
	case XP_NOTE_ARGUMENT:
		/* Too late for the entry if a block ended between the two. */
		if (lane->current->track.depth &&
		    !(xp_stack_top(lane->current)->flags & XP_CALL_HAS_ARGUMENT))
			set_argument(xp_stack_top(lane->current), note);
		break;
	case XP_NOTE_JUMP:
		replay_jump(lane, note, ns);
		break;
	case XP_NOTE_THREAD_END:
		xp_switch_home(lane, ns);
		reveal_due(lane, ns);
		xp_stack_unwind(lane, 0, XP_CALL_UNWOUND, ns > lane->now_ns ? ns : lane->now_ns);
		break;
	default:
		break;
	}
	xp_lane_wait(lane, ns);
}

static void set_base(struct xp_lane *lane, const uint64_t *note)
{
	lane->base_ns = (uint64_t)xp_timebase_signed(&lane->space->timebase, note[1]);
	lane->base_remainder = xp_timebase_remainder(&lane->space->timebase, note[1]);
	lane->base_stack = note[2];
	lane->cpu = xp_note_value(*note);
	lane->current->track.cpu = lane->cpu;
	lane->has_base = true;
}

void xp_lane_copy_base(struct xp_lane *lane, const struct xp_lane *other)
{
	lane->base_ns = other->base_ns;
	lane->base_remainder = other->base_remainder;
	lane->base_stack = other->base_stack;
	lane->cpu = other->cpu;
	lane->current->track.cpu = other->cpu;
	lane->has_base = other->has_base;
}

static bool is_sound_note(const uint64_t *note, const uint64_t *end)
{
	/* Payload words, the time included. */
	static const uint8_t least[] = {
		[XP_NOTE_BASE] = 2,	    [XP_NOTE_PAUSE] = 2,       [XP_NOTE_LOST] = 2,
		[XP_NOTE_FRAMES] = 2,	    [XP_NOTE_STACK] = 3,       [XP_NOTE_ARGUMENT] = 2,
		[XP_NOTE_CUSTOM_EVENT] = 3, [XP_NOTE_TYPED_EVENT] = 3, [XP_NOTE_MARK] = 3,
		[XP_NOTE_JUMP] = 2,
	};
	unsigned type = xp_note_type(*note);

	return type != XP_NOTE_EMPTY && xp_note_is_whole(note, end) &&
	       (type >= sizeof(least) || xp_note_words(*note) >= least[type]);
}

uint64_t xp_lane_horizon(const struct xp_lane *lane, uint64_t ns)
{
	const struct xp_stack *stack = lane->current;

	if (lane->machine->by_time && stack == lane->own && xp_lane_due_ns(lane) != UINT64_MAX)
		return stack->track.calls[stack->shown].start_ns;
	return ns;
}

/*
 * Deliver the entries that are due by @ns, and decide whether the word of that time must wait for
 * other lanes. While a call is held back its lane runs ahead in silence, to learn its length.
 */
static bool must_wait(struct xp_lane *lane, uint64_t ns, bool shared, uint64_t limit_ns)
{
	struct xp_stack *stack = lane->current;

	if (shared || stack != lane->own) {
		lane->next_ns = ns;
		if (ns > limit_ns)
			return true;
	}
	for (;;) {
		lane->next_ns = xp_lane_horizon(lane, ns);
		if (lane->machine->by_time && lane->next_ns > limit_ns)
			return true;
		if (xp_lane_due_ns(lane) > ns)
			return false;
		xp_stack_reveal(lane->machine, stack, stack->shown + 1);
	}
}

static enum xp_lane_stop step_record(struct xp_lane *lane, const uint64_t **cursor,
				     const uint64_t *end, uint64_t limit_ns)
{
	int64_t ns = xp_lane_record_ns(lane, **cursor);
	struct xp_event event = {
		.word = *cursor,
		.end = end,
		.address = lane->base_stack + xp_record_stack(**cursor),
		.ns = ns < (int64_t)lane->now_ns ? lane->now_ns : (uint64_t)ns,
	};

	if (!lane->has_base)
		return XP_LANE_DAMAGED;
	if (must_wait(lane, event.ns, xp_switch_is_shared(lane, event.address), limit_ns))
		return XP_LANE_WAITING;
	replay_record(lane, &event);
	++*cursor;
	return XP_LANE_DONE;
}

static enum xp_lane_stop step_note(struct xp_lane *lane, const uint64_t **cursor,
				   const uint64_t *end, uint64_t limit_ns)
{
	const uint64_t *note = *cursor;

	if (xp_word_is_empty(*note))
		return XP_LANE_EMPTY;
	if (!is_sound_note(note, end))
		return XP_LANE_DAMAGED;
	if (xp_note_type(*note) == XP_NOTE_BASE) {
		set_base(lane, note);
		*cursor += 1 + xp_note_words(*note);
		return XP_LANE_DONE;
	}

	uint64_t ns = xp_timebase_after(&lane->space->timebase, note[1], lane->now_ns);
	bool shared = xp_note_type(*note) == XP_NOTE_STACK ||
		      (xp_note_type(*note) == XP_NOTE_FRAMES &&
		       xp_note_value(*note) == XP_FRAMES_OF_FIBRE) ||
		      (xp_note_type(*note) == XP_NOTE_JUMP && xp_switch_is_shared(lane, note[2]));

	if (must_wait(lane, ns, shared, limit_ns))
		return XP_LANE_WAITING;
	replay_note(lane, note, ns);
	*cursor += 1 + xp_note_words(*note);
	return !lane->machine->note || lane->machine->note(lane, note) ? XP_LANE_DONE
								       : XP_LANE_ASKED;
}

const uint64_t *xp_lane_run(struct xp_lane *lane, const uint64_t *words, const uint64_t *end,
			    uint64_t limit_ns)
{
	struct xp_machine *machine = lane->machine;

	lane->stop = XP_LANE_DONE;
	while (words < end && lane->stop == XP_LANE_DONE && !machine->error) {
		bool in_order = machine->by_time || lane->current != lane->own;

		words = xp_plain_run(lane, words, end, in_order ? limit_ns : UINT64_MAX);
		if (xp_word_kind(*words) == XP_KIND_NOTE)
			lane->stop = step_note(lane, &words, end, limit_ns);
		else
			lane->stop = step_record(lane, &words, end, limit_ns);
	}
	if (machine->error)
		lane->stop = XP_LANE_FAILED;
	return words;
}
