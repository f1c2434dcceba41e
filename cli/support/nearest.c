#include "cli/support/nearest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define WORD_MAX 64

/* Insertions, deletions, replacements and swaps of neighbours count one each. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned char cost[WORD_MAX + 1][WORD_MAX + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			int best = (int)MAX(i, j);

			if (i && j) {
				best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) !=
							     tolower((unsigned char)b[j - 1]));
				best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (unsigned char)best;
		}
	}
	return cost[a_length][b_length];
}

void xp_nearest_offer(struct xp_nearest *nearest, const char *candidate)
{
	size_t typed = strlen(nearest->typed), length = strlen(candidate);
	size_t allowed = (typed + 2) / 3, distance = allowed + 1;

	if (typed <= WORD_MAX && length <= WORD_MAX)
		distance = edit_distance(nearest->typed, typed, candidate, length);
	if (distance > allowed && !(typed >= 3 && strcasestr(candidate, nearest->typed)))
		return;
	if (!nearest->best || distance < nearest->distance) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}
