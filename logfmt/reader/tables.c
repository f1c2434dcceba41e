#include "logfmt/reader/tables.h"

#include "logfmt/reader/chunk.h"
#include "logfmt/reader/modules.h"
#include "logfmt/reader/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>

struct process_key {
	uint32_t file;
	uint32_t pid;
	uint32_t index;
};

static int compare_processes(const void *left, const void *right)
{
	const struct process_key *a = left;
	const struct process_key *b = right;

	return a->file != b->file ? XP_COMPARE(a->file, b->file) : XP_COMPARE(a->pid, b->pid);
}

int xp_tables_process(struct xp_reader *reader, uint32_t file, uint32_t pid)
{
	static const char *no_arguments[] = { NULL };
	struct xp_trace *trace = &reader->trace;
	struct process_key key = { file, pid, trace->process_count };
	struct process_key **found =
		(struct process_key **)tfind(&key, &reader->known_processes, compare_processes);

	if (found)
		return (int)(*found)->index;
	if (trace->process_count == XP_MAX_PROCESSES)
		return xp_reader_over_limit(reader, file, XP_MAX_PROCESSES, "processes");
	if (XP_READER_RESERVE(reader, trace->processes, trace->process_count, 1) ||
	    XP_READER_RESERVE(reader, reader->programs, trace->process_count, 1))
		return -ENOMEM;

	struct process_key *kept = xp_reader_keep(reader, malloc(sizeof(key)));

	if (!kept)
		return -ENOMEM;
	*kept = key;
	if (!tsearch(kept, &reader->known_processes, compare_processes))
		return xp_reader_out_of_memory(reader);
	reader->programs[key.index] = (struct xp_program){ 0 };
	trace->processes[key.index] = (struct xp_process){
		.file = file, .pid = pid, .arguments = no_arguments, .options = ""
	};
	return (int)trace->process_count++;
}

int xp_tables_skip(struct xp_reader *reader, uint32_t file, const struct xp_chunk_ref *ref)
{
	xp_reader_warn(reader, file, XP_WARNING_TABLE,
		       "damaged at byte %" PRIu64 ": the chunk there is left out", ref->offset);
	return 1;
}

int xp_tables_load(struct xp_reader *reader, uint32_t file, const struct xp_chunk_ref *ref,
		   size_t least, struct xp_buffer *buffer)
{
	int err = xp_chunk_load(reader, ref, buffer);

	if (err == -EBADMSG || (!err && buffer->size < least))
		return xp_tables_skip(reader, file, ref);
	if (err == -ENOMEM)
		return xp_reader_out_of_memory(reader);
	if (err)
		return xp_reader_fail(reader, err, "%s: %s", reader->trace.files[file].path,
				      strerror(-err));
	return 0;
}

static int read_process(struct xp_reader *reader, uint32_t file, const struct xp_chunk_ref *ref,
			const struct xp_buffer *buffer)
{
	const struct xp_process_chunk *chunk = buffer->bytes;
	uint64_t size = (uint64_t)chunk->command_size + chunk->options_size;
	const char *command = (const char *)(chunk + 1);
	uint32_t count = 0;

	if (size > buffer->size - sizeof(*chunk))
		return xp_tables_skip(reader, file, ref);
	for (uint32_t i = 0; i < chunk->command_size; i++)
		count += !command[i] || i + 1 == chunk->command_size;

	size_t pointers_size = ((size_t)count + 1) * sizeof(char *);
	int index = xp_tables_process(reader, file, chunk->pid);

	if (index < 0)
		return index;
	reader->table_bytes += pointers_size + size;
	if (reader->table_bytes > XP_MAX_TABLE_BYTES)
		return xp_reader_over_limit(reader, file, XP_MAX_TABLE_BYTES, "bytes of names");

	/* The pointers, the command and the options, each with a terminator of its own. */
	const char **arguments =
		(const char **)xp_reader_keep(reader, calloc(1, pointers_size + (size_t)size + 2));

	if (!arguments)
		return -ENOMEM;

	struct xp_process *process = &reader->trace.processes[index];
	char *text = memcpy((char *)arguments + pointers_size, command, chunk->command_size);

	process->options = memcpy(text + chunk->command_size + 1, command + chunk->command_size,
				  chunk->options_size);
	for (uint32_t i = 0; i < count; i++, text += strlen(text) + 1)
		arguments[i] = text;
	process->parent_pid = chunk->parent_pid;
	process->argument_count = count;
	process->arguments = arguments;
	return 0;
}

static int read_muted(struct xp_reader *reader, uint32_t file, const struct xp_chunk_ref *ref,
		      const struct xp_buffer *buffer)
{
	const struct xp_muted_chunk *chunk = buffer->bytes;
	uint64_t ns = xp_timebase_after(&reader->members[file].timebase, chunk->ticks, 1);

	if (chunk->count > (buffer->size - sizeof(*chunk)) / sizeof(*chunk->function_ids))
		return xp_tables_skip(reader, file, ref);

	int process = xp_tables_process(reader, file, chunk->pid);

	if (process < 0)
		return process;

	struct xp_program *program = &reader->programs[process];

	if (XP_READER_RESERVE(reader, program->mutings, program->muting_count, chunk->count))
		return -ENOMEM;
	for (uint32_t i = 0; i < chunk->count; i++) {
		uint32_t stage = chunk->function_ids[i] & XP_MUTED_ENTRIES_ONLY;
		uint32_t index = xp_program_function(program, chunk->function_ids[i] - stage);

		if (index == XP_NONE)
			continue;

		struct xp_function *function = &reader->trace.functions[index];

		if (!function->muted_ns || ns < function->muted_ns)
			function->muted_ns = ns;
		program->mutings[program->muting_count++] = (struct xp_muting){ ns, index | stage };
	}
	return 0;
}

static int compare_mutings(const void *left, const void *right)
{
	const struct xp_muting *a = left;
	const struct xp_muting *b = right;

	return a->function != b->function ? XP_COMPARE(a->function, b->function)
					  : XP_COMPARE(a->ns, b->ns);
}

uint64_t xp_program_muted_ns(const struct xp_program *program, uint32_t function)
{
	uint32_t low = 0;

	for (uint32_t high = program->muting_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (program->mutings[middle].function < function)
			low = middle + 1;
		else
			high = middle;
	}
	return low < program->muting_count && program->mutings[low].function == function
		       ? program->mutings[low].ns
		       : UINT64_MAX;
}

static int read_each(struct xp_reader *reader, uint32_t file, enum xp_chunk_type type, size_t least,
		     int (*read)(struct xp_reader *, uint32_t, const struct xp_chunk_ref *,
				 const struct xp_buffer *))
{
	const struct xp_member *member = &reader->members[file];
	struct xp_buffer buffer = { 0 };
	int result = 0;

	for (uint32_t i = 0; i < member->table_count && result >= 0; i++) {
		const struct xp_chunk_ref *ref = &member->tables[i];

		if (ref->type != type)
			continue;
		result = xp_tables_load(reader, file, ref, least, &buffer);
		if (!result)
			result = read(reader, file, ref, &buffer);
	}
	free(buffer.bytes);
	return result < 0 ? result : 0;
}

int xp_tables_read(struct xp_reader *reader, uint32_t file)
{
	uint32_t first_process = reader->trace.process_count;
	int err = read_each(reader, file, XP_CHUNK_PROCESS, sizeof(struct xp_process_chunk),
			    read_process);

	if (!err)
		err = read_each(reader, file, XP_CHUNK_MODULE, sizeof(struct xp_module_chunk),
				xp_modules_read);
	for (uint32_t i = first_process; !err && i < reader->trace.process_count; i++)
		err = xp_modules_map_ids(reader, i);
	if (!err)
		err = read_each(reader, file, XP_CHUNK_MUTED, sizeof(struct xp_muted_chunk),
				read_muted);
	for (uint32_t i = first_process; i < reader->trace.process_count; i++) {
		struct xp_program *program = &reader->programs[i];

		if (program->muting_count)
			qsort(program->mutings, program->muting_count, sizeof(*program->mutings),
			      compare_mutings);
	}
	return err ? err : xp_profile_read(reader, file);
}
