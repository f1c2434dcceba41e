/* xray-trace record: run a program with the library preloaded. */
#include "cli/commands/commands.h"
#include "cli/launch/child.h"
#include "cli/launch/library.h"
#include "cli/launch/option_flags.h"
#include "cli/launch/results.h"
#include "cli/support/memory.h"
#include "cli/support/message.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *library;
static struct xp_options options;

static const struct xp_flag flags[] = {
	{ "library", "PATH", "Preload this libxray_preload.so, not the one that came with the tool",
	  XP_FLAG_TEXT, .target = &library },
	{ 0 },
};

/* What is in the environment already comes first, so that flags override it. */
static char *compose_options(void)
{
	const char *earlier = getenv("XRAY_OPTIONS");
	char *own = xp_option_flags_text();

	if (!earlier || !*earlier)
		return own;

	char *text = xp_formatted("%s%c%s", earlier, strchr(earlier, '#') ? '\n' : ' ', own);

	free(own);
	return text;
}

static bool preview_options(void)
{
	char *text = compose_options();
	bool good = xp_options_preview(&options, text, true);

	free(text);
	return good;
}

static void name_the_run(void)
{
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = (uint64_t)time(NULL) << 32 | (uint64_t)getpid() << 2;

	char *text = xp_formatted("%llu", (unsigned long long)(id >> 1 | 1));

	xp_option_flag_set("run_id", text);
	free(text);
}

static bool anchor_output(void)
{
	if (xp_options_llvm_mode(&options) == XP_LLVM_MODE_NONE)
		return xp_option_flag_anchor("file", options.file);
	return xp_option_flag_anchor("xray_logfile_base", options.llvm.logfile_base);
}

static bool export_options(void)
{
	if (!xp_option_flag_value("patch"))
		xp_option_flag_set("patch", "1");
	if (!xp_option_flag_value("run_id"))
		name_the_run();
	if (!preview_options() || !anchor_output() || !preview_options())
		return false;

	char *text = compose_options();

	setenv("XRAY_OPTIONS", text, true);
	free(text);
	return true;
}

static void explain_no_trace(const char *program)
{
	if (!options.patch && !options.patch_premain) {
		xp_inform("nothing was traced: tracing was never started");
		return;
	}
	xp_warn("nothing was traced");
	(void)program;
}

static void summarize(const char *command, struct timespec began, int status)
{
	struct xp_results results = { 0 };
	char *program = xp_child_locate(command);

	if (WIFSIGNALED(status))
		xp_inform("%s was ended by signal %d (%s)", command, WTERMSIG(status),
			  strsignal(WTERMSIG(status)));
	xp_results_find(&results, &options, began);
	xp_results_tell(&results, program, WIFSIGNALED(status));
	if (!results.count && !results.streamed)
		explain_no_trace(program);
	xp_results_free(&results);
	free(program);
}

static int run(int count, char **operands)
{
	struct timespec began;
	int status;

	if (!count)
		return xp_usage_error("record needs a program to run, or --pid");
	if (!export_options())
		return XP_EXIT_USAGE;
	clock_gettime(CLOCK_REALTIME_COARSE, &began);
	if (!xp_preload_library(library) || !xp_child_run(operands, &status))
		return XP_EXIT_FAILED;
	summarize(operands[0], began, status);
	return xp_child_imitate(status);
}

const struct xp_command xp_command_record = {
	.name = "record",
	.summary = "Run a program traced, or trace a running one",
	.usage = "[-o FILE] [--OPTION VALUE]... [--] PROGRAM [ARGUMENT]...\n"
		 "--pid PID [--duration TIME] [-o FILE] [--OPTION VALUE]...",
	.description =
		"Each option of XRAY_OPTIONS is a flag; flags override that variable, and globs add up when "
		"their flag is repeated. With -o, the first traced process writes FILE and the others FILE.<pid>. "
		"The exit status is the program's own.\n"
		"With --pid, the program must have been started with control=1. Tracing ends after --duration, "
		"or when record is interrupted or killed.",
	.flags = { flags },
	.make_flags = xp_option_flags,
	.examples = {
		{ "xray-trace record -o app.xray -- ./app input.txt", "Trace every call." },
		{ "xray-trace record --filter 'db::*' --min-duration 10us -- ./app", "Keep only the longer calls of one namespace." },
		{ "xray-trace record --mode ring --trigger 'handle_*>20ms' -- ./server", "Keep the latest calls, and save them whenever a request is slow." },
		{ "xray-trace record --pid 4242 --duration 2s -o live.xray", "Trace two seconds of a running program." },
	},
	.operands_end_flags = true,
	.run = run,
};
