/* From options to what is wanted of each function, and from that to its sleds' words. */
#ifndef XP_PRELOAD_OBJECTS_WISHES_H
#define XP_PRELOAD_OBJECTS_WISHES_H

#include "preload/objects/modules.h"
#include "preload/options/options.h"

/* Who gets the calls of the functions that LLVM's API has patched. Set under the session lock. */
extern struct xp_listeners {
	bool mode;     /* a session that follows the API */
	bool handlers; /* the program's own */
} xp_listeners;

/* Context: session lock, for these three. NULL selects nothing. Return: 0 or a negative errno. */
int xp_wishes_use(const struct xp_options *options);

/* Set the wishes of all its functions; to none unless it is @usable. */
void xp_wishes_select(struct xp_module *module, bool usable);

/* Say which patterns have matched no function so far. */
void xp_wishes_warn_unmatched(void);

/* The choose() of a patch request, whose context is the module. */
uint32_t xp_wishes_word(void *module, uint32_t function, enum xp_sled_kind kind);

/* Context: any. Return: enum xp_wish. */
unsigned xp_wishes_of(uint32_t id);

#endif
