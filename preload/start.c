#include "preload/start.h"

#include "patcher/sys.h"
#include "preload/control/control.h"
#include "preload/control/steering.h"
#include "preload/llvm_api/premain.h"
#include "preload/objects/loaded.h"
#include "preload/recording/stack_bounds.h"
#include "preload/recording/thread.h"
#include "preload/session.h"
#include "preload/support/process.h"
#include "preload/support/say.h"
#include "preload/support/symbols.h"

#include <errno.h>
#include <sys/single_threaded.h>
#include <unistd.h>

static bool started, usable, wants_control;

static void act_on(const char *defaults)
{
	static struct xp_options options XP_LARGE;

	if (!xp_options_load(&options, defaults, xp_options_environment(), xp_say_line, NULL))
		return;

	xp_steering_init(&options);
	wants_control = options.control;
	if (options.help)
		xp_options_help(xp_say_line, NULL);
	if (xp_premain(&options))
		xp_session_start_at_load(&options);
}

bool xp_start(void)
{
	if (started)
		return usable;

	int saved_errno = errno;

	started = true;
	xp_say_init();
	xp_stack_bounds_init();
	usable = xp_process_init() == 0;

	const char *defaults = usable ? xp_program_default_options() : NULL;

	if (usable && (defaults || *xp_options_variable(xp_options_environment())))
		act_on(defaults);
	/* Its exit handler must be older than the program's, which may start tracing much later. */
	if (usable && xp_is_linked_in())
		xp_runtime_init();
	errno = saved_errno;
	return usable;
}

static void look(bool (*lock)(void))
{
	if (!usable || (xp_self && xp_self->inside) || !lock())
		return;

	int saved_errno = errno;

	xp_loaded_look();
	xp_session_unlock();
	errno = saved_errno;
}

void xp_look_for_objects(void)
{
	/* A thread of the parent may have held the loader's lock, which a fork does not reset. */
	if (usable && (__libc_single_threaded || !xp_process_is_forked()))
		look(xp_session_trylock);
}

/*
 * Every object's _init calls this profiling hook, if anything defines it, after relocation and
 * before the object's constructors. A dlopen wrapper would come too late for those, and would
 * change whose RUNPATH is searched.
 */
/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*) */
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void)
{
	/* An object that does not need libc can be initialised before it. */
	if (!started && environ)
		xp_start();
	else
		look(xp_session_lock);
}

__attribute__((constructor)) static void on_load(void)
{
	int saved_errno = errno;

	/* Not in the load hook, which may run before libc can make a thread. */
	if (xp_start() && wants_control)
		xp_control_start();
	errno = saved_errno;
}
