#include "trampolines/caller.h"

#define SLED_PUSH 16

#define JUMP_BUFFER_SP 13

const unsigned xp_cpu_return_address_size = 0;

void xp_cpu_find_caller(unw_context_t *context, uint32_t word, uintptr_t stack,
			const uintptr_t *frame)
{
	(void)word;
	context->uc_mcontext.pc = *(const uintptr_t *)(stack - SLED_PUSH);
	context->uc_mcontext.regs[UNW_AARCH64_X30] = context->uc_mcontext.pc;
	context->uc_mcontext.regs[UNW_AARCH64_X29] = frame[0];
	context->uc_mcontext.sp = stack;
}

uintptr_t xp_cpu_jump_stack(const uintptr_t *jump_buffer, const uintptr_t *guard)
{
	return guard ? jump_buffer[JUMP_BUFFER_SP] ^ *guard : 0;
}
