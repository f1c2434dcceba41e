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
	static struct sink sink;
	const int options = DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0);

	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R') ||
	    strlen(symbol) > SYMBOL_MAX)
		return NULL;
	if (setjmp(sink.full))
		return NULL;
	/* Rust's older symbols are valid C++ too, but end in a hash that only its demangler drops.
	 */
	sink.length = 0;
	if (!rust_demangle_callback(symbol, options, take, &sink)) {
		sink.length = 0;
		if (!cplus_demangle_v3_callback(symbol, options, take, &sink))
			return NULL;
	}
	return sink.length ? strndup(sink.text, sink.length) : NULL;
}
