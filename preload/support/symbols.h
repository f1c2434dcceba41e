/*
 * Finding functions without dlsym, which allocates, takes the loader's lock and clears dlerror.
 * Context: any, even before the library's constructor.
 */
#ifndef XP_PRELOAD_SUPPORT_SYMBOLS_H
#define XP_PRELOAD_SUPPORT_SYMBOLS_H

#include <stdbool.h>

/* Does a loaded object name this library as a dependency? Context: start-up, or inside dlopen. */
bool xp_is_linked_in(void);

/* Does a loaded object import dlopen? Context: as above. */
bool xp_program_uses_dlopen(void);

/* Has the executable a .preinit_array? */
bool xp_program_has_preinit(void);

/* Return: the first definition in a loaded object after this library, or NULL. */
void *xp_find_next_function(const char *name);

/* Return: the executable's exported definition, or NULL. */
void *xp_find_program_function(const char *name);

/* Return: the vDSO's definition, or NULL. */
void *xp_find_vdso_function(const char *name);

struct link_map;

/* Return: that object's own definition of a function or a variable, or NULL. */
void *xp_find_symbol_in(const struct link_map *object, const char *name);

#endif
