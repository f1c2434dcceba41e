#include "preload/demangler.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* This bounds the C++ demangler's stack in place of its own limit, which is 1,024 bytes. */
#define SYMBOL_MAX 8192

const bool xp_demangler_available = true;

/* Back-references let a short symbol stand for gigabytes, so the demangler may have to be left. */
struct sink {
	char *text;
	size_t length;
	jmp_buf full;
};

static void take(const char *piece, size_t length, void *context)
{
	struct sink *sink = context;

	if (length >= XP_DEMANGLED_MAX - sink->length)
		_longjmp(sink->full, 1);
	memcpy(sink->text + sink->length, piece, length);
	sink->length += length;
}

bool xp_demangle_into(char name[XP_DEMANGLED_MAX], const char *symbol, bool with_parameters)
{
	const int options = DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0);
	struct sink sink = { .text = name };

	if (!xp_is_mangled(symbol) || strlen(symbol) > SYMBOL_MAX)
		return false;
	if (_setjmp(sink.full))
		return false;
	/* Rust's older symbols are valid C++ too, but end in a hash that only Rust's rules drop. */
	if (!rust_demangle_callback(symbol, options, take, &sink)) {
		sink.length = 0;
		if (!cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, take,
						&sink))
			return false;
	}
	name[sink.length] = '\0';
	return sink.length > 0;
}
