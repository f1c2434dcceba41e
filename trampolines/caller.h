/* The registers of a traced function's caller, from which libunwind can walk on. */
#ifndef XP_TRAMPOLINES_CALLER_H
#define XP_TRAMPOLINES_CALLER_H

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdint.h>

/* A function's stack pointer on entry lies this far below its caller's. */
extern const unsigned xp_cpu_return_address_size;

/*
 * Fill in the program counter, the stack pointer and the frame pointers, which is all that unwind
 * rules start from. The other arguments are those of xp_on_sled().
 */
void xp_cpu_find_caller(unw_context_t *context, uint32_t word, uintptr_t stack,
			const uintptr_t *frame);

/*
 * Return: the stack pointer that glibc's longjmp will restore, or 0. glibc scrambles it with a
 * secret; @guard is the loader's variable for that, on CPUs where it has one.
 */
uintptr_t xp_cpu_jump_stack(const uintptr_t *jump_buffer, const uintptr_t *guard);

#endif
