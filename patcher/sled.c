#include "patcher/sled.h"

#include "patcher/bytes.h"

const struct xp_sled_ops *xp_sled_ops_for(uint16_t machine)
{
	switch (machine) {
	case EM_X86_64:
		return &xp_sleds_x86_64;
	case EM_AARCH64:
		return &xp_sleds_aarch64;
	case EM_ARM:
		return &xp_sleds_arm;
	default:
		return NULL;
	}
}

enum xp_target xp_sled_target(enum xp_sled_kind kind)
{
	switch (kind) {
	case XP_SLED_EXIT:
		return XP_TARGET_EXIT;
	case XP_SLED_TAIL:
		return XP_TARGET_TAIL;
	case XP_SLED_CUSTOM_EVENT:
		return XP_TARGET_CUSTOM_EVENT;
	case XP_SLED_TYPED_EVENT:
		return XP_TARGET_TYPED_EVENT;
	default:
		return XP_TARGET_ENTRY;
	}
}

void xp_sled_update(struct xp_sled_edit *edit, const struct xp_sled *sled,
		    struct xp_sled_store store)
{
	if (memcmp(sled->code + store.offset, &store.value, store.size) != 0)
		edit->updates[edit->update_count++] = store;
}

bool xp_sled_words_are(const struct xp_sled *sled, size_t first, size_t last, uint32_t value)
{
	for (size_t i = first; i <= last; i++) {
		if (xp_get32(sled->code + 4 * i) != value)
			return false;
	}
	return true;
}
