/* Streams of pairs of numbers, written interleaved and read back one by one, through a file. */
#ifndef XP_CLI_EXPORT_SPOOL_H
#define XP_CLI_EXPORT_SPOOL_H

#include "cli/export/bytes.h"

/* Zeroed, a spool is empty. If its temporary file fails, the tool says why and exits. */
struct xp_spool {
	struct xp_spool_stream *streams;
	size_t capacity;
	size_t held; /* bytes of all streams that are still in memory */
	int fd;
	uint64_t file_size; /* 0 until the file is needed */
};

void xp_spool_put(struct xp_spool *spool, uint32_t stream, uint64_t first, uint64_t second);
void xp_spool_read(struct xp_spool *spool, uint32_t stream,
		   void (*take)(void *context, uint64_t first, uint64_t second), void *context);
void xp_spool_free(struct xp_spool *spool);

#endif
