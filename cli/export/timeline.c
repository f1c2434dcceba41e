#include "cli/export/timeline.h"

#include "cli/input/names.h"
#include "cli/print/words.h"

#include <stdlib.h>

struct lanes {
	struct xp_timeline_lane *items;
	size_t capacity;
};

struct timeline {
	struct xp_export *export;
	const struct xp_timeline_writer *writer;
	struct lanes by_thread;
	struct lanes by_track; /* fibres: only the living ones need memory */
	uint32_t lane_count;
	bool *introduced; /* by process */
};

static const struct {
	uint32_t flag;
	const char *name;
} endings[] = {
	{ XP_CALL_UNWOUND, "unwound" }, { XP_CALL_OPEN, "open" },	{ XP_CALL_MUTED, "muted" },
	{ XP_CALL_TRIGGER, "trigger" }, { XP_CALL_CLIPPED, "clipped" },
};

_Static_assert(XP_COUNT_OF(endings) + 2 <= XP_MOMENT_DETAILS, "room for all of an end's details");

static void start_lane(struct timeline *timeline, struct xp_timeline_lane *lane,
		       const struct xp_track *track)
{
	const struct xp_trace *trace = timeline->export->input->trace;
	const struct xp_thread *thread = &trace->threads[track->thread];
	bool *introduced = &timeline->introduced[thread->process];
	bool is_vfork_child = thread->pid != trace->processes[thread->process].pid;

	*lane = (struct xp_timeline_lane){
		.number = ++timeline->lane_count,
		.thread = track->thread,
		.fibre = track->fibre,
		.introduces_process = is_vfork_child || !*introduced,
		.last_ns = trace->start_ns,
	};
	*introduced |= !is_vfork_child;
	timeline->writer->add_lane(timeline->writer->context, lane);
}

static struct xp_timeline_lane *lane_of(struct timeline *timeline, const struct xp_track *track)
{
	struct lanes *lanes = track->fibre ? &timeline->by_track : &timeline->by_thread;
	size_t index = track->fibre ? track->number : track->thread;
	struct xp_timeline_lane *lane;

	XP_RESERVE(lanes->items, lanes->capacity, index + 1);
	lane = &lanes->items[index];
	if (!lane->number || lane->fibre != track->fibre)
		start_lane(timeline, lane, track);
	return lane;
}

/* Leaves the details alone: clearing them would cost more than the rest of an event. */
static void start_moment(struct xp_moment *moment, enum xp_moment_kind kind, uint64_t ns,
			 uint32_t function)
{
	moment->kind = kind;
	moment->ns = ns;
	moment->function = function;
	moment->name = NULL;
	moment->detail_count = 0;
}

static void add_detail(struct xp_moment *moment, struct xp_detail detail)
{
	moment->details[moment->detail_count++] = detail;
}

static void add_flag(struct xp_moment *moment, const char *name)
{
	add_detail(moment, (struct xp_detail){ name, XP_DETAIL_TRUE, 0, NULL });
}

static void add_number(struct xp_moment *moment, const char *name, uint64_t number)
{
	add_detail(moment, (struct xp_detail){ name, XP_DETAIL_NUMBER, number, NULL });
}

static void add_text(struct xp_moment *moment, const char *name, const char *text)
{
	add_detail(moment, (struct xp_detail){ name, XP_DETAIL_TEXT, 0, text });
}

static void deliver(struct timeline *timeline, const struct xp_track *track,
		    struct xp_moment *moment)
{
	struct xp_timeline_lane *lane = lane_of(timeline, track);

	/* Viewers sort by time, and would pair the wrong ends after a step back. */
	if (moment->ns < lane->last_ns)
		moment->ns = lane->last_ns;
	moment->depth = track->depth - (moment->kind != XP_MOMENT_INSTANT);
	timeline->writer->add_moment(timeline->writer->context, lane, moment);
	lane->last_ns = moment->ns;
	if (moment->depth >= lane->levels)
		lane->levels = moment->depth + 1;
}

static void enter(void *context, const struct xp_track *track, struct xp_call *call)
{
	struct timeline *timeline = context;
	struct xp_moment moment;

	start_moment(&moment, XP_MOMENT_BEGIN, call->start_ns, call->function);
	if (call->flags & XP_CALL_INHERITED)
		add_flag(&moment, "inherited");
	if (call->flags & XP_CALL_HAS_ARGUMENT)
		add_number(&moment, "argument", call->argument);
	timeline->export->has_calls = true;
	deliver(timeline, track, &moment);
}

static void leave(void *context, const struct xp_track *track, struct xp_call *call)
{
	uint64_t elapsed = call->end_ns - call->start_ns;
	struct xp_moment moment;

	start_moment(&moment, XP_MOMENT_END, call->end_ns, call->function);
	for (size_t i = 0; call->flags && i < XP_COUNT_OF(endings); i++) {
		if (call->flags & endings[i].flag)
			add_flag(&moment, endings[i].name);
	}
	if (call->pause_ns)
		add_number(&moment, "tracer_pause_ns", call->pause_ns);
	if (elapsed > call->total_ns)
		add_number(&moment, "switched_out_ns", elapsed - call->total_ns);
	deliver(context, track, &moment);
}

static void add_note(void *context, const struct xp_track *track, const struct xp_note *note)
{
	struct timeline *timeline = context;
	char *text = xp_note_content(timeline->export->input, note);
	struct xp_moment moment;

	start_moment(&moment, XP_MOMENT_INSTANT, note->ns, XP_NONE);
	switch (note->type) {
	case XP_NOTE_MARK:
		moment.name = *text ? text : "mark";
		break;
	case XP_NOTE_TYPED_EVENT:
		moment.name = "typed event";
		add_number(&moment, "type", note->value);
		add_text(&moment, "payload", text);
		break;
	case XP_NOTE_CUSTOM_EVENT:
		moment.name = "custom event";
		add_text(&moment, "payload", text);
		break;
	case XP_NOTE_BACKTRACE:
		moment.name = "backtrace";
		add_text(&moment, "stack", text);
		break;
	case XP_NOTE_LOST:
		moment.name = "lost events";
		add_number(&moment, "count", note->value);
		break;
	default:
		/* A pause shows on the calls that it lengthened. */
		break;
	}
	if (note->given_size > note->size)
		add_number(&moment, "given_size", note->given_size);
	if (moment.name)
		deliver(timeline, track, &moment);
	free(text);
}

bool xp_timeline_replay(struct xp_export *export, const struct xp_timeline_writer *writer)
{
	struct timeline timeline = {
		.export = export,
		.writer = writer,
		.introduced = xp_alloc(export->input->trace->process_count, sizeof(bool)),
	};
	const struct xp_replay_options options = { .by_time = writer->by_time };
	const struct xp_visitor visitor = { enter, leave, add_note, &timeline };
	bool done = xp_input_replay(export->input, &options, &visitor);

	free(timeline.introduced);
	free(timeline.by_thread.items);
	free(timeline.by_track.items);
	return done;
}

char *xp_timeline_lane_name(const struct xp_trace *trace, const struct xp_timeline_lane *lane)
{
	const struct xp_thread *thread = &trace->threads[lane->thread];

	if (lane->fibre)
		return xp_formatted("fibre %u", lane->fibre);
	return xp_strdup(*thread->name ? thread->name : "thread");
}
