#include "cli/input/sieve.h"

#include "cli/support/memory.h"

#include <stdlib.h>
#include <sys/param.h>

/* A call of the replay that is open inside the window, whether it is passed on or not. */
struct frame {
	uint64_t start_ns;
	uint64_t away_ns; /* the lane's, on entry */
	uint64_t pause_ns;
	uint64_t callees_ns;
	bool shown;
	bool clipped;
};

/* What the sieve keeps for a track. */
struct lane {
	struct xp_track shown;
	size_t shown_capacity;
	struct frame *frames;
	size_t frame_capacity;
	uint32_t depth; /* the track's deeper calls lie outside the window */
	bool closed;	/* the window ended, and the open calls were passed on as left */
	bool latest_shown;
	/* Sums within the window, for clipped calls: switched out, and held up by the tracer. */
	bool away;
	uint64_t away_since_ns;
	uint64_t away_ns;
	uint64_t pause_ns;
};

struct xp_sieve {
	const struct xp_selection *selection;
	const struct xp_visitor *next;
	uint64_t since_ns, until_ns;
	struct lane *lanes;
	size_t lane_capacity;
	uint32_t *running; /* for each thread, its lane + 1 */
	size_t running_capacity;
};

static struct lane *lane_at(struct xp_sieve *sieve, const struct xp_track *track, uint64_t ns)
{
	struct lane *lane;
	uint32_t before;

	XP_RESERVE(sieve->lanes, sieve->lane_capacity, (size_t)track->number + 1);
	XP_RESERVE(sieve->running, sieve->running_capacity, (size_t)track->thread + 1);
	lane = &sieve->lanes[track->number];
	before = sieve->running[track->thread];
	sieve->running[track->thread] = track->number + 1;
	ns = MIN(MAX(ns, sieve->since_ns), sieve->until_ns);
	if (before && before != track->number + 1 &&
	    sieve->lanes[before - 1].shown.thread == track->thread) {
		sieve->lanes[before - 1].away = true;
		sieve->lanes[before - 1].away_since_ns = ns;
	}
	if (lane->away && ns > lane->away_since_ns)
		lane->away_ns += ns - lane->away_since_ns;
	lane->away = false;
	lane->shown.number = track->number;
	lane->shown.thread = track->thread;
	lane->shown.fibre = track->fibre;
	lane->shown.cpu = track->cpu;
	return lane;
}

static void push(struct xp_sieve *sieve, struct lane *lane, const struct xp_call *call)
{
	bool early = call->start_ns < sieve->since_ns;
	struct xp_call *shown;
	struct frame *frame;

	XP_RESERVE(lane->frames, lane->frame_capacity, (size_t)lane->depth + 1);
	frame = &lane->frames[lane->depth++];
	*frame = (struct frame){
		.start_ns = MAX(call->start_ns, sieve->since_ns),
		.away_ns = early ? 0 : lane->away_ns,
		.pause_ns = lane->pause_ns,
		.shown = xp_selection_has_function(sieve->selection, call->function),
		.clipped = early,
	};
	lane->latest_shown = frame->shown;
	if (!frame->shown)
		return;
	XP_RESERVE(lane->shown.calls, lane->shown_capacity, (size_t)lane->shown.depth + 1);
	shown = &lane->shown.calls[lane->shown.depth++];
	*shown = (struct xp_call){
		.function = call->function,
		.flags = call->flags &
			 (XP_CALL_INHERITED | XP_CALL_RECURSIVE | XP_CALL_HAS_ARGUMENT),
		.start_ns = frame->start_ns,
		.argument = call->argument,
	};
	if (early)
		shown->flags |= XP_CALL_INHERITED | XP_CALL_CLIPPED;
	if (sieve->next->enter)
		sieve->next->enter(sieve->next->context, &lane->shown, shown);
}

/* @call is NULL where the window ends first. */
static void pop(struct xp_sieve *sieve, struct lane *lane, const struct xp_call *call)
{
	const struct frame *frame = &lane->frames[--lane->depth];
	struct xp_call left = { .end_ns = sieve->until_ns, .flags = XP_CALL_CLIPPED };
	struct xp_call *shown;

	if (call)
		left = *call;
	if (!call || frame->clipped) {
		uint64_t span = left.end_ns - MIN(frame->start_ns, left.end_ns);

		left.total_ns = span - MIN(span, lane->away_ns - frame->away_ns);
		left.self_ns = left.total_ns - MIN(left.total_ns, frame->callees_ns);
		left.pause_ns = MIN(left.total_ns, lane->pause_ns - frame->pause_ns);
	}
	if (lane->depth)
		lane->frames[lane->depth - 1].callees_ns += left.total_ns;
	lane->latest_shown = frame->shown;
	if (!frame->shown)
		return;
	shown = &lane->shown.calls[lane->shown.depth - 1];
	shown->flags |= left.flags;
	shown->end_ns = left.end_ns;
	shown->total_ns = left.total_ns;
	shown->self_ns = left.self_ns;
	shown->pause_ns = left.pause_ns;
	if (sieve->next->leave)
		sieve->next->leave(sieve->next->context, &lane->shown, shown);
	lane->shown.depth--;
}

/*
 * Bring the lane up to an event at @ns. A track shows that it reaches the window only with its
 * first event past --since, so the calls that were open by then are passed on late.
 * Return: the lane, or NULL if the event lies outside the window.
 */
static struct lane *reach(struct xp_sieve *sieve, const struct xp_track *track, uint64_t ns)
{
	struct lane *lane = lane_at(sieve, track, ns);

	if (lane->closed || (ns < sieve->since_ns && !lane->depth))
		return NULL;
	while (lane->depth < track->depth && track->calls[lane->depth].start_ns <= sieve->until_ns)
		push(sieve, lane, &track->calls[lane->depth]);
	if (ns <= sieve->until_ns)
		return lane;
	while (lane->depth)
		pop(sieve, lane, NULL);
	lane->closed = track->depth;
	return NULL;
}

static void sift_entry(void *context, const struct xp_track *track, struct xp_call *call)
{
	reach(context, track, call->start_ns);
}

static void sift_exit(void *context, const struct xp_track *track, struct xp_call *call)
{
	struct xp_sieve *sieve = context;
	struct lane *lane = reach(sieve, track, call->end_ns);

	if (lane && lane->depth == track->depth)
		pop(sieve, lane, call);
	if (track->depth == 1) {
		sieve->lanes[track->number].closed = false;
		sieve->lanes[track->number].away_ns = 0;
	}
}

static void sift_note(void *context, const struct xp_track *track, const struct xp_note *note)
{
	struct xp_sieve *sieve = context;
	struct lane *lane = reach(sieve, track, note->ns);

	if (!lane || (note->type == XP_NOTE_BACKTRACE && !lane->latest_shown))
		return;
	if (note->type == XP_NOTE_PAUSE)
		lane->pause_ns += note->value;
	if (sieve->next->note)
		sieve->next->note(sieve->next->context, &lane->shown, note);
}

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

struct xp_sieve *xp_sieve_create(const struct xp_selection *selection, uint64_t start_ns,
				 const struct xp_visitor *next, struct xp_visitor *visitor)
{
	struct xp_sieve *sieve = xp_alloc(1, sizeof(*sieve));

	sieve->selection = selection;
	sieve->next = next;
	sieve->since_ns = selection->since_ns ? add_saturating(start_ns, selection->since_ns) : 0;
	sieve->until_ns = add_saturating(start_ns, selection->until_ns);
	*visitor = (struct xp_visitor){
		.enter = sift_entry, .leave = sift_exit, .note = sift_note, .context = sieve
	};
	return sieve;
}

void xp_sieve_destroy(struct xp_sieve *sieve)
{
	for (size_t i = 0; i < sieve->lane_capacity; i++) {
		free(sieve->lanes[i].shown.calls);
		free(sieve->lanes[i].frames);
	}
	free(sieve->lanes);
	free(sieve->running);
	free(sieve);
}
