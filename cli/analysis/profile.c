#include "cli/analysis/profile.h"

#include "cli/input/selection.h"
#include "cli/support/memory.h"

#include <stdlib.h>

uint64_t *xp_profile_totals(const struct xp_trace *trace)
{
	uint64_t *totals = xp_alloc(trace->path_count, sizeof(*totals));

	for (uint32_t i = trace->path_count; i--;) {
		totals[i] += trace->paths[i].self_ns;
		if (trace->paths[i].parent != XP_NONE)
			totals[trace->paths[i].parent] += totals[i];
	}
	return totals;
}

struct links {
	uint32_t child; /* the next one to visit; 0 ends a list, as path 0 is nobody's child */
	uint32_t sibling;
};

bool *xp_profile_repeats(const struct xp_trace *trace, const uint32_t *keys, uint32_t key_count)
{
	const struct xp_path *paths = trace->paths;
	bool *repeats = xp_alloc(trace->path_count, sizeof(*repeats));
	struct links *links = xp_alloc(trace->path_count, sizeof(*links));
	bool *open = xp_alloc(key_count, sizeof(*open));

	for (uint32_t i = 0; i < trace->path_count; i++) {
		if (paths[i].parent != XP_NONE) {
			links[i].sibling = links[paths[i].parent].child;
			links[paths[i].parent].child = i;
		}
	}
	for (uint32_t root = 0; root < trace->path_count; root++) {
		bool entering = true;

		for (uint32_t at = paths[root].parent == XP_NONE ? root : XP_NONE; at != XP_NONE;) {
			uint32_t key = keys[paths[at].function];
			uint32_t child = links[at].child;

			if (entering)
				repeats[at] = open[key];
			entering = child;
			open[key] = child || repeats[at];
			links[at].child = links[child].sibling;
			at = child ?: paths[at].parent;
		}
	}
	free(open);
	free(links);
	return repeats;
}

bool xp_profile_shows(const struct xp_input *input, const struct xp_path *path)
{
	return xp_selection_has_function(input->selection, path->function) &&
	       xp_selection_has_thread(input->selection, &input->trace->threads[path->thread]);
}
