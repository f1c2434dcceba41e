/* Start-up, and the hook that tells of each loaded object. Both leave errno alone. */
#ifndef XP_PRELOAD_START_H
#define XP_PRELOAD_START_H

#include <stdbool.h>

/* Read XRAY_OPTIONS and act on them, once. Return: false if the library cannot work here. */
bool xp_start(void);

/* Patch newly loaded objects, unless another thread is patching. */
void xp_look_for_objects(void);

#endif
