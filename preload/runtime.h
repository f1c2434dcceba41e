#ifndef XP_PRELOAD_RUNTIME_H
#define XP_PRELOAD_RUNTIME_H

#include <stdbool.h>

/* Sets up what the gate needs, before the first sled is patched. Context: session lock. */
void xp_runtime_init(void);
bool xp_runtime_is_ready(void);

#endif
