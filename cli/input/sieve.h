/* A visitor that passes on the chosen functions' calls within a window of time. */
#ifndef XP_CLI_INPUT_SIEVE_H
#define XP_CLI_INPUT_SIEVE_H

#include "cli/input/selection.h"

/* @selection and @next must outlive the sieve. Replay with what it puts in @visitor. */
struct xp_sieve *xp_sieve_create(const struct xp_selection *selection, uint64_t start_ns,
				 const struct xp_visitor *next, struct xp_visitor *visitor);
void xp_sieve_destroy(struct xp_sieve *sieve);

#endif
