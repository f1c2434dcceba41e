/*
 * Where a result goes. A regular file is written under another name and takes its place only when
 * it is whole, so a failure or an interrupt leaves the old file as it was.
 */
#ifndef XP_CLI_SUPPORT_OUTPUT_H
#define XP_CLI_SUPPORT_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct xp_output {
	FILE *file;
	const char *path;
	char *target; /* path with its links followed; NULL if written in place */
};

/* No later output may replace the file at @path. xp_input_open() does this for its traces. */
void xp_output_protect(const char *path);

/*
 * @path NULL or "-" is stdout. One output can be open at a time.
 * Return: false, having said why.
 */
bool xp_output_open(struct xp_output *output, const char *path);

/* Return: false, having said why, if any write failed. Either way the output is closed. */
bool xp_output_commit(struct xp_output *output);
void xp_output_discard(struct xp_output *output);

/* Return: false, having said why, if a write failed. A closed pipe is no failure. */
bool xp_output_flush_stdout(void);

#endif
