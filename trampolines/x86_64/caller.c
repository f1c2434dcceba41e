#include "trampolines/caller.h"

#define JUMP_BUFFER_SP 6
#define JUMP_ROTATION  17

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

uintptr_t xp_cpu_jump_stack(const uintptr_t *jump_buffer, const uintptr_t *guard)
{
	uintptr_t word = jump_buffer[JUMP_BUFFER_SP], secret;

	(void)guard;
	__asm__("mov %%fs:0x30, %0" : "=r"(secret));
	return (word >> JUMP_ROTATION | word << (64 - JUMP_ROTATION)) ^ secret;
}
