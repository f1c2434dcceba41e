#include "cli/analysis/dossier.h"

#include "cli/input/names.h"
#include "cli/support/memory.h"
#include "cli/support/message.h"

#include <stdlib.h>
#include <sys/param.h>

/* A picked call that is open, and the node of the call that now runs inside it. */
struct cursor {
	struct xp_call_tree *tree;
	struct xp_dossier *dossier; /* NULL for a typical call */
	uint32_t node;
};

struct lane {
	struct cursor *cursors;
	size_t count, capacity;
	struct xp_dossier *latest; /* whose own entry or return the latest record was */
};

struct compiler {
	struct xp_input *input;
	const struct xp_outliers *outliers;
	struct xp_dossier *dossiers;
	struct xp_ordinals ordinals;
	struct xp_index slow, typical; /* from a pick to the number of a dossier + 1 */
	struct lane *lanes;
	size_t lane_capacity;
};

static struct lane *lane_of(struct compiler *compiler, const struct xp_track *track)
{
	XP_RESERVE(compiler->lanes, compiler->lane_capacity, (size_t)track->number + 1);
	return &compiler->lanes[track->number];
}

static void add_remark(struct xp_dossier *dossier, struct xp_input *input,
		       const struct xp_track *track, const struct xp_note *note)
{
	if (dossier->remark_count < XP_DOSSIER_NOTES)
		dossier->remarks[dossier->remark_count] = (struct xp_remark){
			.note = *note,
			.content = xp_note_content(input, note),
			.function = track->calls[track->depth - 1].function,
		};
	dossier->remark_count++;
}

static void open_cursor(struct lane *lane, struct xp_call_tree *tree, struct xp_dossier *dossier)
{
	XP_RESERVE(lane->cursors, lane->capacity, lane->count + 1);
	lane->cursors[lane->count++] = (struct cursor){ tree, dossier, 0 };
}

static void open_if_picked(struct compiler *compiler, struct lane *lane,
			   const struct xp_track *track, uint32_t ordinal)
{
	uint32_t typical = xp_index_find(&compiler->typical, track->thread, ordinal);
	uint32_t slow = xp_index_find(&compiler->slow, track->thread, ordinal);
	struct xp_dossier *dossier;

	if (typical)
		open_cursor(lane, compiler->dossiers[typical - 1].typical, NULL);
	if (!slow)
		return;
	lane->latest = dossier = &compiler->dossiers[slow - 1];
	open_cursor(lane, &dossier->tree, dossier);
	dossier->caller_count = track->depth - 1;
	for (uint32_t i = 0; i < MIN(dossier->caller_count, XP_DOSSIER_CALLERS); i++)
		dossier->callers[i] = track->calls[track->depth - 2 - i].function;
}

static void enter(void *context, const struct xp_track *track, struct xp_call *call)
{
	struct compiler *compiler = context;
	struct lane *lane = lane_of(compiler, track);
	uint32_t ordinal = xp_ordinal_next(&compiler->ordinals, compiler->outliers, track->thread,
					   call->function);

	lane->latest = NULL;
	if (ordinal)
		open_if_picked(compiler, lane, track, ordinal);
	for (size_t i = 0; i < lane->count; i++) {
		struct cursor *cursor = &lane->cursors[i];

		if (cursor->dossier && cursor->node && call->flags & XP_CALL_HAS_ARGUMENT)
			add_remark(cursor->dossier, compiler->input, track,
				   &(struct xp_note){ .type = XP_NOTE_ARGUMENT,
						      .ns = call->start_ns,
						      .value = call->argument });
		cursor->node = xp_call_tree_child(cursor->tree, cursor->node, call->function);
	}
}

static struct xp_bystander *bystander_at(struct xp_dossier *dossier, const struct xp_track *track,
					 uint32_t level)
{
	uint32_t function = track->calls[level].function;
	uint32_t place = xp_index_find(&dossier->bystander_places, track->thread, function);

	if (!place) {
		place = (uint32_t)++dossier->bystander_count;
		XP_RESERVE(dossier->bystanders, dossier->bystander_capacity, place);
		xp_index_add(&dossier->bystander_places, track->thread, function, place);
		dossier->bystanders[place - 1] = (struct xp_bystander){
			.thread = track->thread,
			.function = function,
			.caller = level ? track->calls[level - 1].function : XP_NONE,
		};
	}
	return &dossier->bystanders[place - 1];
}

/* What a call overlaps of the slow one is its own time, and not its caller's. */
static void add_bystander(struct xp_dossier *dossier, const struct xp_track *track,
			  const struct xp_call *call)
{
	const struct xp_call *slow = &dossier->outlier->call;
	uint64_t start_ns = MAX(call->start_ns, slow->start_ns);
	uint64_t end_ns = MIN(call->end_ns, slow->end_ns);
	struct xp_bystander *bystander;
	int64_t overlap_ns;

	if (start_ns >= end_ns || track->thread == dossier->outlier->pick.thread)
		return;
	/* A fibre may have been switched out for much of that time. */
	overlap_ns = (int64_t)MIN(end_ns - start_ns, call->total_ns);
	bystander = bystander_at(dossier, track, track->depth - 1);
	bystander->self_ns += overlap_ns;
	bystander->returned |= call->end_ns <= slow->end_ns && !(call->flags & XP_CALL_OPEN);
	if (track->depth > 1)
		bystander_at(dossier, track, track->depth - 2)->self_ns -= overlap_ns;
}

static void leave(void *context, const struct xp_track *track, struct xp_call *call)
{
	struct compiler *compiler = context;
	struct lane *lane = lane_of(compiler, track);

	lane->latest = NULL;
	for (size_t i = 0; i < lane->count; i++) {
		struct cursor *cursor = &lane->cursors[i];
		struct xp_node *node = &cursor->tree->nodes[cursor->node];

		/* A call's pauses include its callees', which have been added to it already. */
		node->calls++;
		node->total_ns += xp_net_ns(call);
		node->self_ns += call->self_ns - call->pause_ns;
		cursor->node = node->parent;
		cursor->tree->nodes[cursor->node].self_ns += call->pause_ns;
	}
	for (; lane->count && !lane->cursors[lane->count - 1].node; lane->count--)
		lane->latest = lane->cursors[lane->count - 1].dossier ?: lane->latest;
	if (compiler->input->trace->thread_count == 1)
		return;
	for (size_t i = 0; i < compiler->outliers->count; i++)
		add_bystander(&compiler->dossiers[i], track, call);
}

static void note(void *context, const struct xp_track *track, const struct xp_note *note)
{
	struct compiler *compiler = context;
	struct lane *lane = lane_of(compiler, track);

	if (note->type == XP_NOTE_BACKTRACE && lane->latest && !lane->latest->native_stack)
		lane->latest->native_stack = xp_note_content(compiler->input, note);
	if (note->type == XP_NOTE_BACKTRACE || note->type == XP_NOTE_PAUSE)
		return;
	for (size_t i = 0; i < lane->count; i++) {
		if (lane->cursors[i].dossier)
			add_remark(lane->cursors[i].dossier, compiler->input, track, note);
	}
}

static void add_pick(struct xp_index *index, const struct xp_pick *pick, size_t dossier)
{
	if (!xp_index_find(index, pick->thread, pick->ordinal))
		xp_index_add(index, pick->thread, pick->ordinal, (uint32_t)dossier + 1);
}

static void prepare(struct compiler *compiler, size_t number)
{
	const struct xp_outlier *outlier = &compiler->outliers->items[number];
	const struct xp_population *population =
		compiler->outliers->populations[outlier->call.function];
	struct xp_dossier *dossier = &compiler->dossiers[number];

	dossier->outlier = outlier;
	xp_call_tree_init(&dossier->tree);
	add_pick(&compiler->slow, &outlier->pick, number);
	for (size_t i = 0; i < number; i++) {
		if (compiler->dossiers[i].outlier->call.function == outlier->call.function) {
			dossier->typical = compiler->dossiers[i].typical;
			return;
		}
	}
	dossier->typical = xp_alloc(1, sizeof(*dossier->typical));
	dossier->owns_typical = true;
	xp_call_tree_init(dossier->typical);
	for (size_t i = 0; population && i < population->typical_count; i++)
		add_pick(&compiler->typical, &population->typical[i], number);
}

/* The pauses of a hidden callee were taken from its caller's self time, which never had them. */
static void clamp_self_times(struct xp_call_tree *tree)
{
	for (uint32_t i = 0; i < tree->count; i++) {
		if (tree->nodes[i].self_ns > tree->nodes[i].total_ns)
			tree->nodes[i].self_ns = 0;
	}
}

struct xp_dossier *xp_dossiers_compile(const struct xp_outliers *outliers, struct xp_input *input)
{
	struct compiler compiler = {
		.input = input,
		.outliers = outliers,
		.dossiers = xp_alloc(outliers->count, sizeof(struct xp_dossier)),
	};
	const struct xp_visitor visitor = { enter, leave, note, &compiler };
	bool read;

	for (size_t i = 0; i < outliers->count; i++)
		prepare(&compiler, i);
	read = xp_input_replay(input, NULL, &visitor);
	for (size_t i = 0; read && i < outliers->count; i++) {
		clamp_self_times(&compiler.dossiers[i].tree);
		clamp_self_times(compiler.dossiers[i].typical);
		if (compiler.dossiers[i].tree.count == 1) {
			xp_fail("the trace changed while it was being read; try a copy of it");
			read = false;
		}
	}
	for (size_t i = 0; i < compiler.lane_capacity; i++)
		free(compiler.lanes[i].cursors);
	free(compiler.lanes);
	free(compiler.ordinals.counts);
	xp_index_free(&compiler.slow);
	xp_index_free(&compiler.typical);
	if (read)
		return compiler.dossiers;
	xp_dossiers_free(compiler.dossiers, outliers->count);
	return NULL;
}

void xp_dossiers_free(struct xp_dossier *dossiers, size_t count)
{
	for (struct xp_dossier *dossier = dossiers; dossier < dossiers + count; dossier++) {
		xp_call_tree_free(&dossier->tree);
		if (dossier->owns_typical) {
			xp_call_tree_free(dossier->typical);
			free(dossier->typical);
		}
		for (size_t i = 0; i < XP_DOSSIER_NOTES; i++)
			free(dossier->remarks[i].content);
		free(dossier->native_stack);
		free(dossier->bystanders);
		xp_index_free(&dossier->bystander_places);
	}
	free(dossiers);
}
