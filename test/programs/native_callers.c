/*
 * Traced and untraced frames in turn. "native_callers" runs them; "native_callers late" starts
 * tracing at the innermost; "native_callers daemon" first reuses every descriptor for a pipe.
 */
#include "case.h"
#include "xray_preload.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char *how = "";

FN void leaf(int x)
{
	OPAQUE(x);
}

FN void inner(int size)
{
	/* So that this frame is found through the frame pointer. */
	char *scratch = __builtin_alloca(size);

	OPAQUE(scratch);
	if (strcmp(how, "late") == 0)
		xray_preload_start(NULL);
	if (strcmp(how, "return") == 0) {
		xray_preload_start(NULL);
		return;
	}
	leaf(1);
}

UNTRACED FN void hidden_middle(int size)
{
	inner(size);
	leaf(2);
}

FN void outer(int size)
{
	hidden_middle(size);
}

FN int main(int argc, char **argv)
{
	int ends[2] = { -1, -1 }, size = 100;
	char bytes[2];

	how = argc > 1 ? argv[1] : how;
	if (strcmp(how, "daemon") == 0) {
		for (int fd = 3; fd < 64; fd++)
			close(fd);
		if (pipe2(ends, O_NONBLOCK) || write(ends[1], "x", 1) != 1)
			return 2;
	}
	OPAQUE(size);
	outer(size);
	leaf(3);

	int intact = ends[0] < 0 ? dup(0) == 3
				 : read(ends[0], bytes, sizeof(bytes)) == 1 && bytes[0] == 'x';

	return VERDICT(intact);
}
