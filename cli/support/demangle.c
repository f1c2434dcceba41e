#include "cli/support/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define SYMBOL_MAX    16384
#define DEMANGLED_MAX 65536

/* Back-references let a short symbol stand for gigabytes, so the demangler may have to be left. */
struct sink {
	char text[DEMANGLED_MAX];
	size_t length;
	jmp_buf full;
};

static struct sink shared_sink;

static void take(const char *piece, size_t length, void *context)
{
	struct sink *sink = context;

	if (length > sizeof(sink->text) - sink->length)
		longjmp(sink->full, 1);
	memcpy(sink->text + sink->length, piece, length);
	sink->length += length;
}

char *xp_demangled(const char *symbol, bool with_parameters)
{
	const int options = DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0);

	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R') ||
	    strlen(symbol) > SYMBOL_MAX)
		return NULL;
	if (setjmp(shared_sink.full))
		return NULL;
	/* Rust's older symbols are valid C++ too, but end in a hash that only its demangler drops.
	 */
	shared_sink.length = 0;
	if (!rust_demangle_callback(symbol, options, take, &shared_sink)) {
		shared_sink.length = 0;
		if (!cplus_demangle_v3_callback(symbol, options, take, &shared_sink))
			return NULL;
	}
	return shared_sink.length ? strndup(shared_sink.text, shared_sink.length) : NULL;
}

bool xp_is_too_long_to_demangle(const char *symbol)
{
	if (strlen(symbol) > SYMBOL_MAX)
		return true;
	if (setjmp(shared_sink.full))
		return true;
	shared_sink.length = 0;
	cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_PARAMS, take, &shared_sink);
	return false;
}
