#include "preload/support/signals.h"

#include "patcher/sys.h"
#include "trampolines/cpu.h"

#include <errno.h>
#include <signal.h>

#define BIT(signal) ((uint64_t)1 << ((signal) - 1))

void xp_signals_hold(struct xp_signal_hold *hold)
{
	static const uint64_t blocked = ~BIT(SIGSYS);

	hold->stepping = xp_cpu_pause_stepping();
	XP_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &hold->mask, sizeof(blocked));
}

void xp_signals_release(const struct xp_signal_hold *hold)
{
	XP_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &hold->mask, NULL, sizeof(hold->mask));
	if (hold->stepping)
		xp_cpu_resume_stepping();
}

long xp_write_quietly(int fd, const void *bytes, size_t size)
{
	static const struct xp_timespec no_wait;
	uint64_t pending = 0;

	XP_SYSCALL(SYS_rt_sigpending, &pending, sizeof(pending));

	long result = XP_SYSCALL(SYS_write, fd, bytes, size);

	if (result == (long)size || result == -EAGAIN)
		return result;

	/* A short write to a pipe can raise it too. One that was already pending is the program's.
	 */
	uint64_t raised = (result == -EFBIG ? BIT(SIGXFSZ) : BIT(SIGPIPE)) & ~pending;

	XP_SYSCALL(SYS_rt_sigtimedwait, &raised, NULL, &no_wait, sizeof(raised));
	return result;
}
