#include "cli/export/gzip.h"

#include "cli/support/memory.h"
#include "cli/support/message.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

#define WINDOW_BITS  (16 + MAX_WBITS) /* with gzip's header */
#define MEMORY_LEVEL 8

struct gzip {
	z_stream stream;
	FILE *out;
	unsigned char compressed[65536];
};

static void drain(struct gzip *gzip, int flush)
{
	do {
		gzip->stream.next_out = gzip->compressed;
		gzip->stream.avail_out = sizeof(gzip->compressed);
		deflate(&gzip->stream, flush);
		fwrite(gzip->compressed, 1, sizeof(gzip->compressed) - gzip->stream.avail_out,
		       gzip->out);
	} while (!gzip->stream.avail_out);
}

static ssize_t write_gzip(void *cookie, const char *bytes, size_t size)
{
	struct gzip *gzip = cookie;

	gzip->stream.next_in = (const unsigned char *)bytes;
	gzip->stream.avail_in = (uInt)size;
	drain(gzip, Z_NO_FLUSH);
	return ferror(gzip->out) ? 0 : (ssize_t)size;
}

static int close_gzip(void *cookie)
{
	struct gzip *gzip = cookie;

	drain(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	free(gzip);
	return 0;
}

FILE *xp_gzip_open(FILE *out)
{
	const cookie_io_functions_t functions = { .write = write_gzip, .close = close_gzip };
	struct gzip *gzip = xp_alloc(1, sizeof(*gzip));

	gzip->out = out;
	if (deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		xp_die("cannot compress: out of memory");
	return xp_allocated(fopencookie(gzip, "w", functions));
}
