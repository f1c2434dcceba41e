#include "cli/support/index.h"

#include "cli/support/memory.h"

#include <stdlib.h>

static void grow(struct xp_index *index)
{
	struct xp_index old = *index;

	index->mask = old.slots ? old.mask * 2 + 1 : 15;
	index->slots = xp_alloc(index->mask + 1, sizeof(*index->slots));
	for (size_t i = 0; old.slots && i <= old.mask; i++) {
		const struct xp_index_slot *slot = &old.slots[i];

		if (slot->value)
			*xp_index_probe(index, slot->first, slot->second) = *slot;
	}
	free(old.slots);
}

void xp_index_add(struct xp_index *index, uint32_t first, uint32_t second, uint32_t value)
{
	if (!index->slots || index->count * 2 > index->mask)
		grow(index);
	*xp_index_probe(index, first, second) = (struct xp_index_slot){ first, second, value };
	index->count++;
}

void xp_index_free(struct xp_index *index)
{
	free(index->slots);
	*index = (struct xp_index){ 0 };
}
