/* The reader of basic logs, versions 1 to 3. */
#include "logfmt/llvm/log.h"

#include <inttypes.h>
#include <string.h>

static bool read_record(struct xp_llvm_log *log, uint64_t offset, union xp_basic_record *record)
{
	const uint8_t *bytes = xp_llvm_log_bytes(log, offset, sizeof(*record));

	if (bytes)
		memcpy(record, bytes, sizeof(*record));
	return bytes;
}

static bool is_sound(struct xp_llvm_log *log, uint64_t offset,
		     const struct xp_basic_function *record)
{
	if (record->type != XP_BASIC_FUNCTION)
		xp_llvm_log_damage(log, offset, "unknown record type %u", record->type);
	else if (record->kind > XP_LLVM_ENTER_WITH_ARGUMENT)
		xp_llvm_log_damage(log, offset, "unknown record kind %u", record->kind);
	else if (!(record->function & XP_LLVM_FUNCTION_MASK))
		xp_llvm_log_damage(log, offset, "a record of function id 0");
	else
		return true;
	return false;
}

/* Give @entry the first of the argument records at @offset. Return: the offset after them. */
static uint64_t take_arguments(struct xp_llvm_log *log, uint64_t offset,
			       struct xp_llvm_record *entry)
{
	union xp_basic_record next;

	while (read_record(log, offset, &next) && next.argument.type == XP_BASIC_ARGUMENT &&
	       next.argument.function == entry->function && next.argument.tid == entry->tid) {
		if (!entry->has_argument)
			entry->argument = next.argument.value;
		entry->has_argument = true;
		offset += sizeof(next);
	}
	return offset;
}

void xp_llvm_read_basic(struct xp_llvm_log *log, const struct xp_llvm_consumer *consumer)
{
	uint64_t offset = sizeof(struct xp_llvm_header);
	union xp_basic_record raw;

	while (read_record(log, offset, &raw)) {
		uint64_t start = offset;

		offset += sizeof(raw);
		/* LLVM's runtime writes these for entries beyond its depth limit. */
		if (raw.argument.type == XP_BASIC_ARGUMENT) {
			xp_llvm_log_damage(log, start,
					   "an argument of function %" PRIu32 " without its entry",
					   raw.argument.function);
			continue;
		}
		if (!is_sound(log, start, &raw.function))
			continue;

		struct xp_llvm_record record = {
			.kind = raw.function.kind,
			.function = raw.function.function,
			.tid = raw.function.tid,
			.pid = log->version >= 3 ? raw.function.pid : 0,
			.cpu = raw.function.cpu,
			.ticks = raw.function.ticks,
		};

		offset = take_arguments(log, offset, &record);
		if (!consumer->record(consumer->context, &record))
			return;
	}
	if (offset < log->size)
		xp_llvm_log_damage(log, offset,
				   "cut short: the last record has only %" PRIu64
				   " of its 32 bytes",
				   log->size - offset);
}
