#include "logfmt/llvm/encode.h"

struct xp_llvm_header xp_llvm_header_make(enum xp_llvm_log_type type, uint64_t buffer_size)
{
	return (struct xp_llvm_header){
		.version = type == XP_LLVM_TYPE_FDR ? XP_FDR_VERSION : XP_BASIC_VERSION,
		.type = (uint16_t)type,
		.flags = XP_LLVM_STEADY_CLOCK,
		.frequency = XP_LLVM_NANOSECONDS,
		.buffer_size = buffer_size,
	};
}

/* The fields are the low @first_size bytes of @first, then the low @second_size of @second. */
static void put_metadata(struct xp_fdr_block *block, enum xp_fdr_tag tag, uint64_t first,
			 size_t first_size, uint64_t second, size_t second_size)
{
	uint8_t *record = memset(block->next, 0, XP_FDR_METADATA_SIZE);

	record[0] = (uint8_t)((unsigned)tag << 1 | 1);
	memcpy(record + 1, &first, first_size);
	memcpy(record + 1 + first_size, &second, second_size);
	block->next += XP_FDR_METADATA_SIZE;
}

static void put_cpu(struct xp_fdr_block *block, uint32_t cpu, uint64_t ns)
{
	put_metadata(block, XP_FDR_NEW_CPU, cpu, 2, ns, 8);
	block->cpu = (uint16_t)cpu;
	block->ns = ns;
}

void xp_fdr_begin(struct xp_fdr_block *block, void *memory, uint32_t pid, uint32_t tid,
		  uint32_t order, uint32_t cpu, uint64_t ns)
{
	block->start = block->next = memory;
	put_metadata(block, XP_FDR_EXTENTS, 0, 8, 0, 0);
	put_metadata(block, XP_FDR_NEW_BUFFER, tid, 4, 0, 0);
	put_metadata(block, XP_FDR_WALL_CLOCK, order, 8, order, 4);
	put_metadata(block, XP_FDR_PID, pid, 4, 0, 0);
	put_cpu(block, cpu, ns);
}

size_t xp_fdr_seal(struct xp_fdr_block *block)
{
	size_t size = (size_t)(block->next - block->start);
	uint64_t extent = size - XP_FDR_METADATA_SIZE;

	memcpy(block->start + 1, &extent, sizeof(extent));
	return size;
}

void xp_fdr_rebase(struct xp_fdr_block *block, uint32_t cpu, uint64_t ns)
{
	if ((uint16_t)cpu != block->cpu) {
		put_cpu(block, cpu, ns);
		return;
	}
	put_metadata(block, XP_FDR_NEW_TICKS, ns, 8, 0, 0);
	block->ns = ns;
}

void xp_fdr_argument(struct xp_fdr_block *block, uint64_t value)
{
	put_metadata(block, XP_FDR_ARGUMENT, value, 8, 0, 0);
}

void xp_fdr_event(struct xp_fdr_block *block, enum xp_llvm_kind kind, uint16_t type, uint64_t ns,
		  const void *payload, uint32_t size)
{
	bool typed = kind == XP_LLVM_TYPED_EVENT;

	if (!size)
		return;
	if (ns - block->ns > INT32_MAX)
		xp_fdr_rebase(block, block->cpu, ns);
	put_metadata(block, typed ? XP_FDR_TYPED_EVENT : XP_FDR_CUSTOM_EVENT,
		     (ns - block->ns) << 32 | size, 8, type, typed ? 2 : 0);
	memcpy(block->next, payload, size);
	block->next += size;
	block->ns = ns;
}

void xp_fdr_anchor(struct xp_fdr_block *block, uint64_t log_start_ns)
{
	xp_fdr_event(block, XP_LLVM_CUSTOM_EVENT, 0, log_start_ns, XP_FDR_ANCHOR,
		     sizeof(XP_FDR_ANCHOR) - 1);
}
