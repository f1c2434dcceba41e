/* The reader of the files that LLVM's profiling mode writes. */
#include "logfmt/llvm/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool take(struct xp_llvm_log *log, uint64_t *offset, uint64_t end, void *out, size_t size)
{
	const uint8_t *bytes = *offset + size <= end ? xp_llvm_log_bytes(log, *offset, size) : NULL;

	if (!bytes)
		return false;
	memcpy(out, bytes, size);
	*offset += size;
	return true;
}

/* Return: what is wrong with the path at *@offset, or NULL. */
static const char *read_path(struct xp_llvm_log *log, uint64_t *offset, uint64_t end,
			     uint32_t *functions, struct xp_llvm_path *path)
{
	const char *cut = end > log->size ? "cut short within a call path"
					  : "a call path runs past the end of its block";

	for (path->depth = 0;; path->depth++) {
		uint32_t function;

		if (!take(log, offset, end, &function, sizeof(function)))
			return cut;
		if (!function)
			break;
		if (path->depth == XP_LLVM_PATH_MAX)
			return "a call path is longer than the limit of 1048576 functions";
		if (!(function & XP_LLVM_FUNCTION_MASK))
			return "a call path has function id 0";
		functions[path->depth] = function;
	}
	if (!path->depth)
		return "a call path has no function";
	return take(log, offset, end, &path->totals, sizeof(path->totals)) ? NULL : cut;
}

/* Return: false if the consumer wants no more. */
static bool read_block(struct xp_llvm_log *log, uint64_t offset, uint64_t end, uint32_t *functions,
		       struct xp_llvm_path *path, const struct xp_llvm_consumer *consumer)
{
	while (offset < end) {
		uint64_t start = offset;
		const char *fault = read_path(log, &offset, end, functions, path);

		if (fault) {
			xp_llvm_log_damage(log, start, "%s", fault);
			break;
		}
		if (!consumer->path(consumer->context, path))
			return false;
	}
	return true;
}

void xp_llvm_read_profile(struct xp_llvm_log *log, const struct xp_llvm_consumer *consumer)
{
	uint32_t *functions = malloc(XP_LLVM_PATH_MAX * sizeof(*functions));
	struct xp_llvm_path path = { .functions = functions };
	uint64_t offset = sizeof(struct xp_llvm_profile_header);

	while (offset < log->size) {
		struct xp_llvm_profile_block block;
		uint64_t start = offset;

		if (!functions) {
			xp_llvm_log_damage(log, start, "out of memory");
			break;
		}
		if (!take(log, &offset, log->size, &block, sizeof(block))) {
			xp_llvm_log_damage(log, start, "cut short within the head of a block");
			break;
		}
		if (block.size < sizeof(block)) {
			xp_llvm_log_damage(log, start, "a block claims a size of %" PRIu32 " bytes",
					   block.size);
			break;
		}
		path.block++;
		path.tid = (uint32_t)block.tid;
		if (!read_block(log, offset, start + block.size, functions, &path, consumer))
			break;
		offset = start + block.size;
	}
	free(functions);
}
