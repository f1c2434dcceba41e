/* For a build without libiberty: globs then match raw symbols only. */
#include "preload/options/demangler.h"

#include <errno.h>

const bool xp_demangler_available = false;

int xp_demangle_into(char name[XP_DEMANGLED_MAX], const char *symbol, bool with_parameters)
{
	(void)symbol;
	(void)with_parameters;
	name[0] = '\0';
	return -EINVAL;
}
