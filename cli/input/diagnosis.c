#include "cli/input/diagnosis.h"

#include "cli/input/selection.h"
#include "cli/support/human.h"
#include "cli/support/memory.h"
#include "cli/support/message.h"
#include "cli/support/order.h"

#include <stdlib.h>
#include <string.h>

struct xp_fault_words xp_fault_words(uint32_t fault)
{
	static const struct xp_fault_words words[] = {
		[XP_FAULT_NONE] = { "none", "nothing went wrong" },
		[XP_FAULT_MAX_SIZE] = { "max_size", "the file reached max_size" },
		[XP_FAULT_FILE_SIZE_LIMIT] = { "file_size_limit", "the file reached RLIMIT_FSIZE" },
		[XP_FAULT_DISK_FULL] = { "disk_full", "the disk was full" },
		[XP_FAULT_DELETED] = { "deleted", "the file was deleted" },
		[XP_FAULT_READER_GONE] = { "reader_gone", "the pipe's reader went away" },
		[XP_FAULT_DESCRIPTOR_LOST] = { "descriptor_lost",
					       "the file was closed and could not be reopened" },
		[XP_FAULT_IO] = { "io", "a write failed" },
		[XP_FAULT_MEMORY] = { "memory", "memory ran out" },
	};

	if (fault < XP_COUNT_OF(words))
		return words[fault];
	return (struct xp_fault_words){ "unknown", "of a fault that this version does not know" };
}

void xp_warn_of_gaps(const struct xp_trace *trace)
{
	for (uint32_t i = 0; i < trace->file_count; i++) {
		const struct xp_trace_file *file = &trace->files[i];
		const struct xp_status *status = &file->header.status;

		if (status->fault)
			xp_warn("%s: recording stopped early because %s", file->path,
				xp_fault_words(status->fault).cause);
		else if (status->ending == XP_ENDING_NONE && !file->origin)
			xp_inform("%s has no orderly end: the program crashed, was killed, or "
				  "still runs",
				  file->path);
	}
	if (trace->lost_events)
		xp_warn("%s event%s lost while recording, so counts and times are incomplete",
			xp_human_count(trace->lost_events).text,
			trace->lost_events == 1 ? " was" : "s were");
}

static int by_recording(const struct xp_trace_file *a, const struct xp_trace_file *b)
{
	return XP_RISING(a->header.process_key, b->header.process_key)
		       ?: XP_RISING(a->header.pid, b->header.pid)
		       ?: XP_RISING(a->header.start_ticks, b->header.start_ticks);
}

static int by_recording_and_name(const void *left, const void *right)
{
	const struct xp_trace_file *a = left, *b = right;

	return by_recording(a, b) ?: strcmp(a->path, b->path);
}

void xp_warn_of_overlap(const struct xp_trace *trace)
{
	struct xp_trace_file *files = xp_alloc(trace->file_count, sizeof(*files));

	memcpy(files, trace->files, trace->file_count * sizeof(*files));
	qsort(files, trace->file_count, sizeof(*files), by_recording_and_name);
	for (uint32_t i = 1; i < trace->file_count; i++) {
		/* Only the library's own files have a key. */
		if (files[i].header.process_key && !by_recording(&files[i - 1], &files[i])) {
			xp_warn("%s and %s are of one recording: calls that both hold count twice",
				files[i - 1].path, files[i].path);
			break;
		}
	}
	free(files);
}

/* Return: whether the trace is empty whatever the selection, which is then explained. */
static bool explain_recording(const struct xp_trace *trace)
{
	const struct xp_file_header *header = &trace->files[0].header;
	const char *options = trace->process_count ? trace->processes[0].options : NULL;

	if (trace->thread_count && (trace->events || trace->path_count))
		return false;
	if (trace->lost_events || header->status.fault)
		xp_inform("no calls: all events were lost while recording");
	else if (!trace->function_count)
		xp_inform("no calls: the trace lists no function with sleds. Build with "
			  "-fxray-instrument, and -fxray-instruction-threshold=1 for small "
			  "functions");
	else if (header->min_duration_ns)
		xp_inform("no calls: none took as long as the recording's min_duration of %s",
			  xp_human_time(header->min_duration_ns).text);
	else if (options && (strcasestr(options, "filter") || strcasestr(options, "exclude")))
		xp_inform("no calls: no function that the recording's options select was called "
			  "(%s)",
			  options);
	else
		xp_inform("no calls: none of the %s function%s with sleds ran while tracing was "
			  "on. Those below the compiler's threshold have no sleds: build with "
			  "-fxray-instruction-threshold=1",
			  xp_human_count(trace->function_count).text,
			  xp_plural(trace->function_count));
	return true;
}

static bool selects_a_thread(const struct xp_input *input)
{
	for (uint32_t i = 0; i < input->trace->thread_count; i++) {
		if (xp_selection_has_thread(input->selection, &input->trace->threads[i]))
			return true;
	}
	return !input->trace->thread_count;
}

void xp_input_explain_empty(struct xp_input *input)
{
	const struct xp_selection *selection = input->selection;
	const struct xp_trace *trace = input->trace;
	uint64_t duration = trace->end_ns > trace->start_ns ? trace->end_ns - trace->start_ns : 0;
	bool by_thread = selection->threads.count || selection->pids.count;

	if (!selects_a_thread(input)) {
		xp_inform("no calls: no thread matches %s; 'xray-trace info' lists them",
			  !selection->pids.count      ? "--thread"
			  : !selection->threads.count ? "--pid"
						      : "both --pid and --thread");
	} else if (!(by_thread && trace->thread_count) && explain_recording(trace)) {
		return;
	} else if (selection->functions &&
		   !memchr(selection->functions, true, trace->function_count)) {
		xp_inform("no calls: no function is left by %s",
			  !selection->excludes.count  ? "--filter"
			  : !selection->filters.count ? "--exclude"
						      : "--filter and --exclude");
	} else if (selection->since_ns > duration) {
		xp_inform("no calls: --since is past the end of the trace, which lasts %s",
			  xp_human_time(duration).text);
	} else if (xp_selection_narrows(selection)) {
		xp_inform("no calls: none passes%s%s%s%s%s%s%s",
			  selection->pids.count ? " --pid" : "",
			  selection->threads.count ? " --thread" : "",
			  selection->filters.count ? " --filter" : "",
			  selection->excludes.count ? " --exclude" : "",
			  selection->since_ns ? " --since" : "",
			  selection->until_ns != UINT64_MAX ? " --until" : "",
			  selection->min_duration_ns ? " --min-duration" : "");
	} else if (trace->files[0].header.min_duration_ns) {
		xp_inform("no calls: none took as long as the recording's min_duration");
	} else {
		xp_inform("no calls: the trace has events, but no entry of a function");
	}
}
