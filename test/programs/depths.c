/* "depths recurse N" goes N frames deep; "depths tail N" makes N tail calls. */
#include "case.h"

#include <stdlib.h>
#include <string.h>

FN long recurse(long left) /* NOLINT(misc-no-recursion) */
{
	long below = left > 1 ? recurse(left - 1) : 0;

	OPAQUE(below);
	return below + 1;
}

TAIL long pong(long left);

TAIL long ping(long left) /* NOLINT(misc-no-recursion) */
{
	OPAQUE(left);
	if (left <= 1)
		return left;
	__attribute__((musttail)) return pong(left - 1);
}

TAIL long pong(long left) /* NOLINT(misc-no-recursion) */
{
	if (left <= 1)
		return 1;
	__attribute__((musttail)) return ping(left - 1);
}

FN int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	int ok = count && (strcmp(argv[1], "tail") ? recurse(count) == count : ping(count) == 1);

	return VERDICT(ok);
}
