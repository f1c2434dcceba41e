#include "preload/wishes.h"

#include "trampolines/cursor.h"

#include <string.h>

void xp_wishes_select(struct xp_module *module, const struct xp_options *options)
{
	memset(module->wishes, options ? XP_WISH_RECORD : 0, module->chunk->function_count);
}

uint32_t xp_wishes_word(void *context, uint32_t function, enum xp_sled_kind kind)
{
	const struct xp_module *module = context;
	unsigned wishes = module->wishes[function];
	uint32_t word = (module->chunk->first_id + function) << XP_ID_SHIFT;

	if (!(wishes & XP_WISH_RECORD))
		return XP_SLED_OFF;

	switch (kind) {
	case XP_SLED_EXIT:
	case XP_SLED_TAIL:
		word |= kind == XP_SLED_EXIT ? XP_KIND_EXIT : XP_KIND_TAIL;
		return word | (wishes & XP_WISH_TRIGGER ? XP_WORD_DETOUR : 0);
	case XP_SLED_ENTRY_WITH_ARGUMENT:
		return word | XP_KIND_ENTRY | XP_WORD_DETOUR | XP_WORD_ARGUMENT;
	default:
		return word | XP_KIND_ENTRY |
		       (wishes & (XP_WISH_TRIGGER | XP_WISH_BACKTRACE) ? XP_WORD_DETOUR : 0);
	}
}

unsigned xp_wishes_of(uint32_t id)
{
	const struct xp_module *module = xp_module_of_function(id);

	return module ? module->wishes[id - module->chunk->first_id] : 0;
}
