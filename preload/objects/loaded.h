/*
 * The objects that are loaded now, kept patched as their modules' wishes say.
 * Context: session lock, outside the gate.
 */
#ifndef XP_PRELOAD_OBJECTS_LOADED_H
#define XP_PRELOAD_OBJECTS_LOADED_H

#include "preload/objects/modules.h"
#include "preload/options/options.h"

/*
 * Trace what @options select, in every object now and later; with NULL, nothing. @options must
 * last until the next call. Return: 0, or a negative errno if code cannot be patched at all.
 */
int xp_loaded_select(const struct xp_options *options);

/* The same, but of the objects loaded now it affects only those that are then refreshed. */
int xp_loaded_choose(const struct xp_options *options);

/*
 * Patch a module whose code the caller is running, which keeps it loaded. The loader's lock is not
 * needed then, so this may be called inside the gate. Return: 0 or a negative errno.
 */
int xp_loaded_patch_running(const struct xp_module *module, const struct xp_patch_request *request);

/*
 * Look for new objects, also while nothing is selected, and find the one that holds @address; for
 * 0, the executable. Return: NULL if it has no sleds to trace; else *@object lasts until unlocking.
 */
struct xp_module *xp_loaded_find(uintptr_t address, const struct xp_object **object);

/* These two are for an object that has been found, and that the caller knows to be still loaded. */
const struct xp_object *xp_loaded_object(const struct xp_module *module, uintptr_t bias);
/* Bring the sleds of @count functions from @first on in line with their wishes. */
int xp_loaded_refresh(const struct xp_module *module, uintptr_t bias, uint32_t first,
		      uint32_t count);

/* Patch the objects loaded since the last look. Quick if there are none. */
void xp_loaded_look(void);

/* Context: inside the gate. Return: NULL, with a *@bias of 0, if no module is loaded there. */
const struct xp_module *xp_loaded_module_at(uintptr_t address, uintptr_t *bias);

#endif
