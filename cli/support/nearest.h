/* Picks the word that a typing slip most likely meant. */
#ifndef XP_CLI_SUPPORT_NEAREST_H
#define XP_CLI_SUPPORT_NEAREST_H

#include <stddef.h>

struct xp_nearest {
	const char *typed;
	const char *best; /* NULL while nothing offered is near enough */
	size_t distance;
};

void xp_nearest_offer(struct xp_nearest *nearest, const char *candidate);

#endif
