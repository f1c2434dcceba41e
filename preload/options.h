/*
 * XRAY_OPTIONS. One table drives parsing, help=1, the flags of "xray-trace record" and the manual.
 *
 * Context: no malloc and no stdio. struct xp_options holds no pointers, so it can be copied.
 */
#ifndef XP_PRELOAD_OPTIONS_H
#define XP_PRELOAD_OPTIONS_H

#include "logfmt/format.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define XP_GLOBS_MAX 16384

struct xp_options {
	bool patch;
	bool patch_premain;
	bool control;
	bool help;
	int verbosity;
	char file[PATH_MAX]; /* the pattern, with %e and %p */
	enum xp_clock clock;
	enum xp_mode mode;
	uint64_t max_size; /* 0: no limit */
	uint64_t ring_size;
	uint64_t min_duration_ns;
	uint32_t budget_ppm; /* 0: no budget */
	char filter[XP_GLOBS_MAX];
	char exclude[XP_GLOBS_MAX];
	char backtrace[XP_GLOBS_MAX];
	char trigger[XP_GLOBS_MAX]; /* the globs of trigger=GLOB>TIME */
	uint64_t trigger_ns;
	uint32_t max_snapshots;
	uint64_t snapshot_interval_ns;
	uint64_t run_id; /* set by "xray-trace record": processes that share it are one run */
};

/* Gets each warning, error or line of help, without a prefix or a newline. */
typedef void xp_options_say(void *context, const char *line);

void xp_options_init(struct xp_options *options);

/* Apply @text on top of @options. Return: false, having said why, if a value is bad. */
bool xp_options_parse(struct xp_options *options, const char *text, xp_options_say *say,
		      void *context);

/* Return: false, having said why, if options contradict each other. */
bool xp_options_check(const struct xp_options *options, xp_options_say *say, void *context);

void xp_options_help(xp_options_say *say, void *context);

#endif
