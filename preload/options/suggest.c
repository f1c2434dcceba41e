#include "preload/options/suggest.h"

#include <stdint.h>

#define TYPED_MAX     120
#define SHORTEST_PART 3
/* A slip outweighs any difference in length, which only breaks ties. */
#define SLIP 1024u

static unsigned smaller(unsigned a, unsigned b)
{
	return a < b ? a : b;
}

/*
 * Insertions, deletions, replacements and swaps of neighbours that turn @typed into @name or, with
 * @anywhere, into some part of it. No count exceeds the length of @typed plus that of @name.
 */
static unsigned count_slips(struct xp_span typed, struct xp_span name, bool anywhere)
{
	size_t length = xp_span_length(typed);
	uint16_t rows[3][TYPED_MAX + 1];
	unsigned fewest = (unsigned)length;
	unsigned last = fewest;

	for (size_t i = 0; i <= length; i++)
		rows[0][i] = (uint16_t)i;
	for (size_t j = 1; j <= xp_span_length(name); j++) {
		const uint16_t *older = rows[(j + 1) % 3];
		const uint16_t *old = rows[(j + 2) % 3];
		uint16_t *row = rows[j % 3];
		char c = xp_fold(name.start[j - 1]);

		row[0] = anywhere ? 0 : (uint16_t)j;
		for (size_t i = 1; i <= length; i++) {
			char t = xp_fold(typed.start[i - 1]);
			unsigned cost =
				smaller(smaller(old[i], row[i - 1]) + 1, old[i - 1] + (t != c));

			if (i > 1 && j > 1 && t == xp_fold(name.start[j - 2]) &&
			    c == xp_fold(typed.start[i - 2]))
				cost = smaller(cost, older[i - 2] + 1u);
			row[i] = (uint16_t)cost;
		}
		last = row[length];
		fewest = smaller(fewest, last);
	}
	return anywhere ? fewest : last;
}

unsigned xp_suggest_distance(struct xp_span typed, struct xp_span name)
{
	size_t length = xp_span_length(typed);
	size_t name_length = xp_span_length(name);
	size_t gap = length > name_length ? length - name_length : name_length - length;
	unsigned tie = gap < SLIP ? (unsigned)gap : SLIP - 1;
	unsigned allowed = (unsigned)(length + 2) / 3;
	unsigned distance = XP_SUGGEST_FAR;

	if (!length || length > TYPED_MAX)
		return XP_SUGGEST_FAR;
	if (gap <= allowed) {
		unsigned slips = count_slips(typed, name, false);

		if (slips <= allowed && slips < length)
			distance = slips * SLIP + tie;
	}
	if (length >= SHORTEST_PART && name_length > length) {
		unsigned slips = count_slips(typed, name, true);

		if (slips <= length / 5)
			distance = smaller(distance, (slips + 1) * SLIP + tie);
	} else if (name_length > SHORTEST_PART && name_length < length &&
		   !count_slips(name, typed, true)) {
		distance = smaller(distance, (allowed + 1) * SLIP + tie);
	}
	return distance;
}

void xp_suggest_offer(struct xp_suggestion *suggestion, const char *name)
{
	unsigned distance = xp_suggest_distance(suggestion->typed, xp_span_of(name));

	if (distance == XP_SUGGEST_FAR || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = name;
	suggestion->distance = distance;
}
