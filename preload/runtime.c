#include "preload/runtime.h"

#include "preload/host/fork.h"
#include "preload/host/jumps.h"
#include "preload/llvm_api/builtin_modes.h"
#include "preload/recording/stream_life.h"
#include "preload/session.h"
#include "preload/support/symbols.h"

#include <stdlib.h>

static atomic_bool runtime_ready;

static void on_process_exit(int status, void *unused)
{
	(void)status, (void)unused;
	xp_session_end_process(XP_ENDING_EXIT);
	xp_builtin_at_exit();
}

static void on_quick_exit(void)
{
	xp_session_end_process(XP_ENDING_EXIT);
}

bool xp_runtime_is_ready(void)
{
	return runtime_ready;
}

void xp_runtime_init(void)
{
	if (runtime_ready)
		return;

	void *vdso_clock = xp_find_vdso_function(xp_cpu_vdso_clock_symbol);

	if (vdso_clock)
		xp_clock_gettime = (int (*)(int, struct xp_timespec *))vdso_clock;
	xp_cpu_init();
	xp_streams_init();
	xp_fork_init();
	xp_jumps_init();
	/* Not atexit: this handler must run after the destructors of every object. */
	on_exit(on_process_exit, NULL);
	at_quick_exit(on_quick_exit);
	runtime_ready = true;
}
