/*
 * LLVM spells lambdas, literals and expressions in ways of its own, which also change between its
 * versions. So the newest libLLVM on this machine is asked, as the newest llvm-xray would ask it.
 * Without one, libiberty's spelling is used, with LLVM's for nested template brackets.
 */
#include "cli/binary/llvm_symbols.h"
#include "cli/support/demangle.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define NEWEST_LLVM 40
#define OLDEST_LLVM 18

/* llvm::itaniumDemangle(std::string_view, bool). The name also fixes the view's layout. */
#define DEMANGLER "_ZN4llvm15itaniumDemangleESt17basic_string_viewIcSt11char_traitsIcEEb"

struct string_view {
	size_t length;
	const char *text;
};

typedef char *demangler(struct string_view symbol, bool with_parameters);

static demangler *find_demangler(void)
{
	for (int version = NEWEST_LLVM; version >= OLDEST_LLVM; version--) {
		char name[32];

		snprintf(name, sizeof(name), "libLLVM.so.%d.1", version);

		void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
		void *function = library ? dlsym(library, DEMANGLER) : NULL;

		if (function)
			return (demangler *)function;
	}
	return NULL;
}

static char *join_closing_brackets(char *name)
{
	char *to = name;

	for (const char *from = name; from && *from; from++) {
		if (*from != ' ' || from == name || from[-1] != '>' || from[1] != '>')
			*to++ = *from;
	}
	if (to)
		*to = '\0';
	return name;
}

char *xp_llvm_demangled(const char *symbol)
{
	static demangler *demangle;
	static bool has_looked;

	if (strncmp(symbol, "_Z", 2) != 0 && strncmp(symbol, "___Z", 4) != 0)
		return xp_demangled(symbol, true);
	if (!has_looked)
		demangle = find_demangler();
	has_looked = true;
	if (!demangle)
		return join_closing_brackets(xp_demangled(symbol, true));
	if (xp_is_too_long_to_demangle(symbol))
		return NULL;
	return demangle((struct string_view){ strlen(symbol), symbol }, true);
}
