#include "cli/export/buffer.h"

#include "cli/support/escape.h"

#include <stdlib.h>

void xp_buffer_json(struct xp_buffer *buffer, const char *text)
{
	char *quoted = xp_escaped(xp_put_json, text);

	xp_buffer_text(buffer, quoted);
	free(quoted);
}
