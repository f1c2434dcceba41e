/*
 * fork() does not reset the lock of the loader's list. If another thread held it, dl_iterate_phdr
 * and dlopen never return in the child.
 */
#ifndef XP_PRELOAD_SUPPORT_LOADER_LOCK_H
#define XP_PRELOAD_SUPPORT_LOADER_LOCK_H

#include <stdbool.h>

/* Return: false also if it cannot be told. Context: any, after xp_process_init(). */
bool xp_loader_is_stuck(void);

#endif
