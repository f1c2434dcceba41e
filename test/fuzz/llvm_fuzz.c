/* Any of LLVM's files: imported and replayed, and also read as a YAML map. */
#include "logfmt/io.h"
#include "logfmt/llvm/import.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int import(void *context, const char *path, int fd, const char **origin,
		  struct xp_error *error)
{
	const struct xp_llvm_import_options options = { context, XP_LLVM_NANOSECONDS };
	struct xp_llvm_log log;
	int result = xp_llvm_log_open(&log, path, fd, error);

	if (result <= 0)
		return result ? result : -ENOEXEC;
	*origin = xp_llvm_format_name(log.format);
	result = xp_llvm_import(&log, &options, error);
	xp_llvm_log_close(&log);
	return result;
}

static void leave(void *context, const struct xp_track *track, struct xp_call *call)
{
	const struct xp_trace *trace = context;

	/* LLVM's logs have no fibres, and time never runs backwards. */
	if (call->function >= trace->function_count || call->end_ns < call->start_ns ||
	    (track->fibre && trace->files[0].origin))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("log", MFD_CLOEXEC);
	struct xp_llvm_map map = { .path = "map" };
	struct xp_llvm_names names = { &map, 1 };
	const struct xp_open_options options = { .import = import, .context = &names };
	struct xp_error error;
	char path[32];

	if (fd < 0 || xp_write_all(fd, data, size))
		abort();
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	xp_llvm_map_read_yaml(&map, fd, &error);

	struct xp_trace *trace = xp_trace_open(&(const char *){ path }, 1, &options, &error);

	if (trace) {
		xp_trace_replay(trace, &(struct xp_replay_options){ .by_time = size % 2 },
				&(struct xp_visitor){ .leave = leave, .context = trace }, &error);
		xp_trace_close(trace);
	}
	xp_llvm_map_free(&map);
	close(fd);
	return 0;
}
