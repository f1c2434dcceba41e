/* Unpatching functions for budget=, and the record of that. */
#ifndef XP_PRELOAD_MODES_MUTING_H
#define XP_PRELOAD_MODES_MUTING_H

#include "preload/modes/snapshot.h"
#include "preload/objects/modules.h"

/* A session is starting. Context: session lock. */
void xp_muting_forget(void);

/*
 * Mute up to XP_CENSUS_FUNCTIONS functions. An id may have XP_MUTED_ENTRIES_ONLY.
 *
 * Context: session lock, inside the gate, at a sled of @module, to which the functions belong.
 * Return: 0 or a negative errno.
 */
int xp_mute(struct xp_module *module, const uint32_t *function_ids, uint32_t count);

/* The same, at no sled, for a caller that will do the unpatching. */
int xp_muting_note(struct xp_module *module, const uint32_t *function_ids, uint32_t count);

/* When the first function was muted, and when this one altogether; 0 if never. Context: any. */
uint64_t xp_muting_first_time(void);
uint64_t xp_muting_time(uint32_t function_id);

/* Append an XP_CHUNK_MUTED for each function muted so far. Context: inside the gate. */
void xp_muting_write_history(struct xp_snapshot *snapshot);

#endif
