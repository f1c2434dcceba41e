/* From options to what is wanted of each function, and from that to its sleds' words. */
#ifndef XP_PRELOAD_WISHES_H
#define XP_PRELOAD_WISHES_H

#include "preload/modules.h"
#include "preload/options.h"

/* Set the wishes of all its functions; with NULL, to none. Context: session lock. */
void xp_wishes_select(struct xp_module *module, const struct xp_options *options);

/* The choose() of a patch request, whose context is the module. */
uint32_t xp_wishes_word(void *module, uint32_t function, enum xp_sled_kind kind);

/* Context: any. Return: enum xp_wish. */
unsigned xp_wishes_of(uint32_t id);

#endif
