/* xray-trace generate: the man pages and completions, for the build to install. */
#include "cli/commands/commands.h"
#include "cli/manual/manual.h"
#include "cli/support/memory.h"

#include <string.h>

static const struct {
	const char *name;
	void (*write)(FILE *out);
} documents[] = {
	{ "xray-trace.1", xp_write_tool_man_page },
	{ "libxray_preload.7", xp_write_library_man_page },
	{ "options.md", xp_write_option_tables },
	{ "bash", xp_write_bash_completion },
	{ "zsh", xp_write_zsh_completion },
};

static int run(int count, char **operands)
{
	for (size_t i = 0; count == 1 && i < XP_COUNT_OF(documents); i++) {
		if (!strcmp(documents[i].name, operands[0])) {
			documents[i].write(stdout);
			return XP_EXIT_DONE;
		}
	}
	return xp_usage_error("generate needs one of: %s", xp_command_generate.usage);
}

const struct xp_command xp_command_generate = {
	.name = "generate",
	.usage = "xray-trace.1|libxray_preload.7|options.md|bash|zsh",
	.description =
		"Print a man page, the manual's tables of options, or a shell's completions.",
	.examples = { { "source <(xray-trace generate bash)",
			"Complete commands and flags in this shell." } },
	.run = run,
};
