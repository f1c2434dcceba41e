/*
 * Starting and stopping while the program runs, for the control socket and for xray_preload.h.
 *
 * Context: any thread, outside the gate. May change errno. A false return has been explained.
 */
#ifndef XP_PRELOAD_CONTROL_STEERING_H
#define XP_PRELOAD_CONTROL_STEERING_H

#include "preload/options/options.h"

/* The options that each start builds on, which must last, and their text. Else the defaults. */
void xp_steering_init(const struct xp_options *options);

bool xp_steer_start(const char *text);
bool xp_steer_stop(void);
bool xp_steer_snapshot(char path[PATH_MAX]);

/* Counts the starts, to tell one session from the next. */
unsigned xp_steering_starts(void);

#endif
