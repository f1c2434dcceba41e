#include "preload/modes/census.h"

#include "logfmt/record.h"

#include <string.h>

#define INDEX_SIZE (2 * XP_CENSUS_FUNCTIONS)
#define DEPTH_MAX  256
/* A function is rare below this many calls, or below this fraction of the hottest one's. */
#define RARE_CALLS 4
#define RARE_SHARE 256
/* And long above this mean. */
#define LONG_NS 100000
/* Its longest call is left out of that mean, and one more for each so many calls. */
#define CALLS_PER_OUTLIER 256
/* Threads can each be within the budget while their sum is not, so this fraction can always go. */
#define NEVER_SPARED 4

void xp_census_clear(struct xp_census *census)
{
	census->events = 0;
	census->ticks = 0;
	census->count = 0;
	memset(census->index, 0, sizeof(census->index));
}

static struct xp_census_row *row_of(struct xp_census *census, uint32_t id)
{
	for (uint32_t slot = id * 0x9e3779b1u >> 16;; slot++) {
		uint16_t *number = &census->index[slot % INDEX_SIZE];

		if (!*number) {
			if (census->count == XP_CENSUS_FUNCTIONS)
				return NULL;
			census->rows[census->count] = (struct xp_census_row){ .function_id = id };
			*number = (uint16_t)++census->count;
		}
		if (census->rows[*number - 1].function_id == id)
			return &census->rows[*number - 1];
	}
}

static uint32_t ticks_between(uint64_t first, uint64_t last)
{
	uint32_t start = xp_record_ticks(first), end = xp_record_ticks(last);

	return end > start ? end - start : 0;
}

static void rank_call(struct xp_census_row *row, uint32_t ticks)
{
	unsigned place = XP_CENSUS_OUTLIERS - 1;

	if (ticks <= row->longest[place])
		return;

	for (; place && ticks > row->longest[place - 1]; place--)
		row->longest[place] = row->longest[place - 1];
	row->longest[place] = ticks;
}

static void count_call(struct xp_census *census, const uint64_t *entry, const uint64_t *end)
{
	struct xp_census_row *row = row_of(census, xp_record_id(*entry));
	uint32_t ticks = ticks_between(*entry, *end);

	if (!row)
		return;

	row->calls++;
	row->events += 2;
	row->inner_events += (size_t)(end - entry);
	row->ticks += ticks;
	rank_call(row, ticks);
}

static void count_unpaired(struct xp_census *census, const uint64_t *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct xp_census_row *row = row_of(census, xp_record_id(*records[i]));

		if (row)
			row->events++;
	}
}

/* Any event ends the calls at or below its stack pointer. */
void xp_census_count(struct xp_census *census, const uint64_t *records, size_t count)
{
	const uint64_t *open[DEPTH_MAX];
	size_t depth = 0;

	census->events += count;
	census->ticks += ticks_between(records[0], records[count - 1]);
	for (const uint64_t *record = records; record < records + count; record++) {
		size_t old_depth = depth;

		while (depth && xp_record_stack(*open[depth - 1]) <= xp_record_stack(*record))
			count_call(census, open[--depth], record);
		if (xp_word_kind(*record) != XP_KIND_ENTRY) {
			/* Thousands in a row, if a thread is held up halfway through muting. */
			if (depth == old_depth)
				count_unpaired(census, &record, 1);
			continue;
		}
		if (depth == DEPTH_MAX) {
			depth /= 2;
			count_unpaired(census, open, depth);
			memcpy((void *)open, (void *)(open + depth), depth * sizeof(*open));
		}
		open[depth++] = record;
	}
	count_unpaired(census, open, depth);
}

void xp_census_note_open(struct xp_census *census, uint32_t function_id, uint64_t ps)
{
	struct xp_census_row *row = row_of(census, function_id);

	if (row && ps > row->open_ps)
		row->open_ps = ps;
}

static uint64_t untraced_ps(uint64_t ticks, uint64_t events, const struct xp_census_aim *aim)
{
	uint64_t taken_ps = ticks * aim->ps_per_tick, tracing_ps = events * aim->event_cost_ps;

	return taken_ps > tracing_ps ? taken_ps - tracing_ps : 0;
}

static uint64_t ticks_without_outliers(const struct xp_census_row *row)
{
	uint64_t ticks = row->ticks;

	for (unsigned i = 0; i < XP_CENSUS_OUTLIERS && i <= row->calls / CALLS_PER_OUTLIER; i++)
		ticks -= row->longest[i];
	return ticks;
}

/*
 * Muting saves in proportion to the calls, and hides time in proportion to their length. Length
 * counts twice, which spares the top of the profile; the calls count, which spares the rare.
 * Return: 0 if the function must stay.
 */
static uint64_t urgency(const struct xp_census_row *row, const struct xp_census_aim *aim)
{
	uint64_t own_ps =
		untraced_ps(ticks_without_outliers(row), row->inner_events, aim) + row->open_ps;
	uint64_t mean_ns = (own_ps / row->calls + 2 * aim->event_cost_ps) / 1000 + 1;

	return mean_ns > LONG_NS ? 0 : ((uint64_t)row->calls << 34) / (mean_ns * mean_ns);
}

/*
 * A census is no fair sample of the time that it is judged by: it misses runs, and a quiet thread
 * hands over old ones. So it spares the events that its own runs have paid for.
 */
static uint64_t events_to_cut(const struct xp_census *census, const struct xp_census_aim *aim)
{
	uint64_t paid = untraced_ps(census->ticks, census->events, aim) / aim->paying_ps;
	uint64_t most = census->events / NEVER_SPARED;

	if (paid < census->events - most)
		most = census->events - paid;
	return aim->events < most ? aim->events : most;
}

/* The last choice often saves so much that smaller ones were needless. Return: how many remain. */
static uint32_t spare_smallest(const struct xp_census_row *rows, uint32_t *chosen, uint32_t count,
			       uint64_t excess)
{
	while (count) {
		uint32_t *smallest = chosen;

		for (uint32_t *row = chosen; row < chosen + count; row++)
			smallest = rows[*row].events < rows[*smallest].events ? row : smallest;
		if (rows[*smallest].events > excess)
			break;
		excess -= rows[*smallest].events;
		*smallest = chosen[--count];
	}
	return count;
}

uint32_t xp_census_choose(const struct xp_census *census, const struct xp_census_aim *aim,
			  uint32_t *function_ids, uint32_t most)
{
	uint64_t urgencies[XP_CENSUS_FUNCTIONS];
	uint64_t wanted = events_to_cut(census, aim);
	uint64_t saved = 0;
	uint32_t chosen = 0;
	uint32_t rare = RARE_CALLS;

	for (uint32_t i = 0; i < census->count; i++)
		if (census->rows[i].events / 2 / RARE_SHARE > rare)
			rare = census->rows[i].events / 2 / RARE_SHARE;
	for (uint32_t i = 0; i < census->count; i++) {
		const struct xp_census_row *row = &census->rows[i];
		enum xp_census_standing standing = aim->standing(row->function_id);

		if (standing == XP_CENSUS_GONE)
			saved += row->events;
		urgencies[i] =
			standing == XP_CENSUS_MAY_GO && row->calls >= rare ? urgency(row, aim) : 0;
	}

	while (saved < wanted && chosen < most && census->count) {
		uint32_t best = 0;

		for (uint32_t i = 1; i < census->count; i++)
			best = urgencies[i] > urgencies[best] ? i : best;
		if (!urgencies[best])
			break;

		urgencies[best] = 0;
		saved += census->rows[best].events;
		function_ids[chosen++] = best;
	}
	if (saved > wanted)
		chosen = spare_smallest(census->rows, function_ids, chosen, saved - wanted);
	for (uint32_t i = 0; i < chosen; i++)
		function_ids[i] = census->rows[function_ids[i]].function_id;
	return chosen;
}
