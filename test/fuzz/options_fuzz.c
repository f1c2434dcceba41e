/* Option text, then the globs that it sets against names made from the same bytes. */
#include "preload/options/glob.h"
#include "preload/options/options.h"
#include "preload/options/suggest.h"

#include <stdlib.h>

#define NAME_MAX_LENGTH 256

static void say(void *context, const char *line)
{
	++*(unsigned *)context;
	if (strchr(line, '\n'))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct xp_options options;
	unsigned lines = 0;
	char *text = strndup((const char *)data, size);
	char *name = strndup(text, NAME_MAX_LENGTH);

	/* No reading of whatever file the fuzzer spells. */
	if (!strcasestr(text, "include")) {
		xp_options_init(&options);
		if (xp_options_parse(&options, text, say, &lines))
			xp_options_check(&options, say, &lines);
		else if (!lines)
			abort();
		xp_options_load_mode(&options, XP_LLVM_MODE_FDR, NULL, text, say, &lines);
		xp_glob_list_matches(options.filter, "_Z1fv", name, name);
		xp_suggest_distance(xp_span_of(options.exclude), xp_span_of(name));
	}
	free(name);
	free(text);
	return 0;
}
