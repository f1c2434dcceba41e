#include "preload/recording/stack_bounds.h"

#include "patcher/sys.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#define DESCRIPTOR_WORDS   230
#define SMALLEST_STACK	   16384u
#define LARGEST_STATIC_TLS (16u << 20)
#define LARGEST_MAIN_STACK (1u << 30)

/* The loader's; weak, so that the library names only libc as a dependency. */
extern void *__libc_stack_end __attribute__((weak)); /* NOLINT(*-reserved-identifier,cert-dcl*) */

/* Not told by its id: in a forked child, any thread has the process's. */
static pthread_t main_thread;

/*
 * pthread_getattr_np allocates. But glibc puts a thread's descriptor at the top of its stack
 * block, and the descriptor holds that block's address and size side by side.
 */
static struct xp_range stack_in_descriptor(void)
{
	const uintptr_t self = (uintptr_t)pthread_self();
	const uintptr_t *words = (const uintptr_t *)self;

	for (unsigned i = 0; i < DESCRIPTOR_WORDS; i++) {
		uintptr_t block = words[i], size = words[i + 1];

		if (block < self && size < self && self - block >= SMALLEST_STACK / 2 &&
		    size > self - block && size - (self - block) < LARGEST_STATIC_TLS &&
		    (uint64_t)size >> 40 == 0)
			return (struct xp_range){ block, self };
	}
	return (struct xp_range){ 0, 0 };
}

static struct xp_range main_stack(void)
{
	struct rlimit64 limit = { LARGEST_MAIN_STACK, 0 };
	uintptr_t high = xp_page_align((uintptr_t)__libc_stack_end);

	XP_SYSCALL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);

	uintptr_t size = limit.rlim_cur < LARGEST_MAIN_STACK ? (uintptr_t)limit.rlim_cur
							     : LARGEST_MAIN_STACK;

	return (struct xp_range){ high > size ? high - size : 0, high };
}

void xp_stack_bounds_init(void)
{
	if (XP_SYSCALL(SYS_gettid) == XP_SYSCALL(SYS_getpid))
		main_thread = pthread_self();
}

struct xp_range xp_own_stack(void)
{
	if (pthread_self() == main_thread)
		return main_stack();

	struct xp_range stack = stack_in_descriptor();

	return stack.high || XP_SYSCALL(SYS_gettid) != XP_SYSCALL(SYS_getpid) ? stack
									      : main_stack();
}

bool xp_own_stack_follow_limit(struct xp_range *own, uintptr_t stack)
{
	if (stack >= own->low + XP_STACK_SPAN || own->high - stack > LARGEST_MAIN_STACK ||
	    pthread_self() != main_thread)
		return false;

	uintptr_t low = main_stack().low;

	if (low >= own->low)
		return false;
	own->low = low;
	return true;
}

struct xp_range xp_signal_stack(void)
{
	stack_t current = { .ss_flags = SS_DISABLE };

	XP_SYSCALL(SYS_sigaltstack, NULL, &current);
	if (current.ss_flags & SS_DISABLE)
		return (struct xp_range){ 0, 0 };
	return (struct xp_range){ (uintptr_t)current.ss_sp,
				  (uintptr_t)current.ss_sp + current.ss_size };
}
