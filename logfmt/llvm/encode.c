#include "logfmt/llvm/encode.h"

struct xp_llvm_header xp_llvm_header_make(enum xp_llvm_log_type type, uint64_t frequency,
					  uint64_t buffer_size)
{
	return (struct xp_llvm_header){
		.version = type == XP_LLVM_TYPE_FDR ? XP_FDR_VERSION : XP_BASIC_VERSION,
		.type = (uint16_t)type,
		.flags = XP_LLVM_STEADY_CLOCK,
		.frequency = frequency,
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

static void put_cpu(struct xp_fdr_block *block, uint32_t cpu, uint64_t ticks)
{
	put_metadata(block, XP_FDR_NEW_CPU, cpu, 2, ticks, 8);
	block->cpu = (uint16_t)cpu;
	block->ticks = ticks;
}

void xp_fdr_begin(struct xp_fdr_block *block, void *memory, uint32_t pid, uint32_t tid,
		  uint32_t order, uint32_t cpu, uint64_t ticks)
{
	block->start = block->next = memory;
	put_metadata(block, XP_FDR_EXTENTS, 0, 8, 0, 0);
	put_metadata(block, XP_FDR_NEW_BUFFER, tid, 4, 0, 0);
	put_metadata(block, XP_FDR_WALL_CLOCK, order, 8, order, 4);
	put_metadata(block, XP_FDR_PID, pid, 4, 0, 0);
	put_cpu(block, cpu, ticks);
}

size_t xp_fdr_seal(struct xp_fdr_block *block)
{
	size_t size = (size_t)(block->next - block->start);
	uint64_t extent = size - XP_FDR_METADATA_SIZE;

	memcpy(block->start + 1, &extent, sizeof(extent));
	return size;
}

void xp_fdr_rebase(struct xp_fdr_block *block, uint32_t cpu, uint64_t ticks)
{
	if ((uint16_t)cpu != block->cpu) {
		put_cpu(block, cpu, ticks);
		return;
	}
	put_metadata(block, XP_FDR_NEW_TICKS, ticks, 8, 0, 0);
	block->ticks = ticks;
}

void xp_fdr_put_argument(struct xp_fdr_block *block, uint64_t value)
{
	put_metadata(block, XP_FDR_ARGUMENT, value, 8, 0, 0);
}

void xp_fdr_put_event(struct xp_fdr_block *block, const struct xp_fdr_item *event)
{
	bool typed = event->kind == XP_LLVM_TYPED_EVENT;

	put_metadata(block, typed ? XP_FDR_TYPED_EVENT : XP_FDR_CUSTOM_EVENT,
		     (event->ticks - block->ticks) << 32 | event->payload_size, 8,
		     event->event_type, typed ? 2 : 0);
	memcpy(block->next, event->payload, event->payload_size);
	block->next += event->payload_size;
	block->ticks = event->ticks;
}

void xp_fdr_anchor(struct xp_fdr_block *block, uint64_t log_start)
{
	xp_fdr_put(block, &(struct xp_fdr_item){ .kind = XP_LLVM_CUSTOM_EVENT,
						 .cpu = block->cpu,
						 .ticks = log_start,
						 .payload_size = sizeof(XP_FDR_ANCHOR) - 1,
						 .payload = (const uint8_t *)XP_FDR_ANCHOR });
}

static void take_function(struct xp_fdr_cursor *cursor, struct xp_fdr_item *item)
{
	uint32_t head = (uint32_t)xp_fdr_field(cursor->next, 4);

	cursor->ticks += xp_fdr_field(cursor->next + 4, 4);
	cursor->next += XP_FDR_FUNCTION_SIZE;
	item->kind = head >> 1 & 7;
	item->function = head >> 4;
	if (item->kind == XP_LLVM_ENTER_WITH_ARGUMENT) {
		item->argument = xp_fdr_field(cursor->next + 1, 8);
		cursor->next += XP_FDR_METADATA_SIZE;
	}
}

/* Return: true if it was an event. */
static bool take_metadata(struct xp_fdr_cursor *cursor, struct xp_fdr_item *item)
{
	unsigned tag = *cursor->next >> 1;
	const uint8_t *fields = cursor->next + 1;

	cursor->next += XP_FDR_METADATA_SIZE;
	if (tag == XP_FDR_NEW_CPU) {
		cursor->cpu = (uint32_t)xp_fdr_field(fields, 2);
		cursor->ticks = xp_fdr_field(fields + 2, 8);
	} else if (tag == XP_FDR_NEW_TICKS) {
		cursor->ticks = xp_fdr_field(fields, 8);
	} else if (tag == XP_FDR_CUSTOM_EVENT || tag == XP_FDR_TYPED_EVENT) {
		item->kind = tag == XP_FDR_TYPED_EVENT ? XP_LLVM_TYPED_EVENT : XP_LLVM_CUSTOM_EVENT;
		item->payload_size = (uint32_t)xp_fdr_field(fields, 4);
		item->event_type = (uint16_t)xp_fdr_field(fields + 8, 2);
		item->payload = cursor->next;
		cursor->ticks += xp_fdr_field(fields + 4, 4);
		cursor->next += item->payload_size;
		return true;
	}
	return false;
}

bool xp_fdr_next_item(struct xp_fdr_cursor *cursor, struct xp_fdr_item *item)
{
	bool found = false;

	*item = (struct xp_fdr_item){ 0 };
	while (!found && cursor->next < cursor->end) {
		found = !(*cursor->next & 1);
		if (found)
			take_function(cursor, item);
		else
			found = take_metadata(cursor, item);
	}
	item->cpu = cursor->cpu;
	item->ticks = cursor->ticks;
	return found;
}
