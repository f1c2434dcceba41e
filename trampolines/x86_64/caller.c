#include "trampolines/caller.h"

const unsigned xp_cpu_return_address_size = sizeof(void *);

void xp_cpu_find_caller(unw_context_t *context, uint32_t word, uintptr_t stack,
			const uintptr_t *frame)
{
	greg_t *registers = context->uc_mcontext.gregs;

	(void)word;
	registers[REG_RIP] = *(const greg_t *)stack;
	registers[REG_RSP] = (greg_t)stack + xp_cpu_return_address_size;
	registers[REG_RBP] = (greg_t)frame[0];
}
