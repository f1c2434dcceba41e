/* A code segment made writable for a moment. It stays executable, as other threads run in it. */
#ifndef XP_PATCHER_WINDOW_H
#define XP_PATCHER_WINDOW_H

#include "patcher/object.h"

#define XP_WINDOW_MAX_PARTS 16

struct xp_window {
	uintptr_t start;
	uintptr_t end;
	int guard; /* protection flags that /proc does not show */
	/* The protections to restore, in order: the program may have changed some pages'. */
	unsigned part_count;
	struct xp_window_part {
		uintptr_t end;
		int protection;
	} parts[XP_WINDOW_MAX_PARTS];
};

/* Return: 0, or a negative errno with every page as it was. */
int xp_window_open(struct xp_window *window, const struct xp_object *object, unsigned segment);
int xp_window_close(const struct xp_window *window);

#endif
