/* The ELF reader, the map decoder, and the encoders on whatever code the map points at. */
#include "patcher/sled.h"

#include <stdlib.h>
#include <string.h>

static volatile size_t sink;

static void read_symbols(const struct xp_elf *elf, struct xp_elf_symbols symbols)
{
	for (size_t i = 0; i < symbols.count; i++)
		sink = strlen(
			xp_elf_string(&symbols.names, xp_elf_symbol(elf, &symbols, i).st_name));
}

/* The code is copied, so that the sanitizer sees a read past the room that the encoder is given. */
static void encode(const struct xp_elf *elf, const struct xp_map_entry *entry)
{
	static const uint64_t targets[XP_TARGET_COUNT] = { 1, 2, 3, 4, 5, 6 };
	const struct xp_sled_ops *ops = xp_sled_ops_for(elf->machine);
	struct xp_sled sled = { NULL, 2 * XP_SLED_MAX_SIZE, entry->sled, entry->kind, 0x1000 };
	const uint8_t *code = NULL;

	while (sled.room && !(code = xp_elf_at_address(elf, entry->sled, sled.room, PF_X)))
		sled.room--;

	uint8_t *copy = ops && code ? malloc(sled.room) : NULL;

	if (!copy)
		return;

	sled.code = memcpy(copy, code, sled.room);
	if (ops->classify)
		sled.kind = ops->classify(&sled);

	enum xp_sled_state state = ops->inspect(&sled);
	struct xp_sled_edit edit = { 0 };

	if ((state == XP_SLED_IS_DORMANT || state == XP_SLED_IS_LIVE) &&
	    ops->encode(&sled, state, 1, targets, &edit) == state &&
	    ((size_t)ops->head_size + edit.body_size > sled.room ||
	     (state == XP_SLED_IS_LIVE && edit.body_size)))
		abort();
	free(copy);
}

static void read_file(uint8_t *bytes, size_t size)
{
	struct xp_elf elf;
	struct xp_map map;
	const char *cause;
	uint32_t id_size;

	if (xp_elf_from_file(&elf, bytes, size, &cause))
		return;

	xp_map_relocate(&elf, bytes);

	const uint8_t *id = xp_elf_gnu_note(&elf, NT_GNU_BUILD_ID, &id_size);

	sink = id_size ? id[id_size - 1] : 0;
	read_symbols(&elf, xp_elf_best_symbols(&elf));
	read_symbols(&elf, xp_elf_dynamic_symbols(&elf));
	if (xp_map_find(&map, &elf, &cause))
		return;

	for (uint32_t i = 0; i < map.count; i++) {
		struct xp_map_entry entry = xp_map_entry(&map, i);

		encode(&elf, &entry);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *copy = size ? malloc(size) : NULL;

	if (copy)
		read_file(memcpy(copy, data, size), size);
	free(copy);
	return 0;
}
