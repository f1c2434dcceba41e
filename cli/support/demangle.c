#include "cli/support/demangle.h"

#include "preload/options/demangler.h"

#include <errno.h>
#include <string.h>

static char name[XP_DEMANGLED_MAX];

char *xp_demangled(const char *symbol, bool with_parameters)
{
	return xp_demangle_into(name, symbol, with_parameters) ? NULL : strdup(name);
}

bool xp_is_too_long_to_demangle(const char *symbol)
{
	return xp_demangle_into(name, symbol, true) == -E2BIG;
}
