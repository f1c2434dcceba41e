#include "cli/export/bytes.h"

#include "cli/support/escape.h"

#include <stdlib.h>

void xp_bytes_json(struct xp_bytes *buffer, const char *text)
{
	char *quoted = xp_escaped(xp_put_json, text);

	xp_bytes_text(buffer, quoted);
	free(quoted);
}
