#include "preload/session.h"

#include "patcher/sys.h"
#include "preload/file/output.h"
#include "preload/file/trace_path.h"
#include "preload/host/stacks.h"
#include "preload/llvm/modes.h"
#include "preload/llvm_api/objects.h"
#include "preload/modes/budget.h"
#include "preload/modes/modes.h"
#include "preload/modes/muting.h"
#include "preload/objects/loaded.h"
#include "preload/objects/wishes.h"
#include "preload/recording/block.h"
#include "preload/recording/clock.h"
#include "preload/recording/gate.h"
#include "preload/recording/stream.h"
#include "preload/recording/unwinder.h"
#include "preload/support/process.h"
#include "preload/support/say.h"
#include "preload/support/symbols.h"

#include <bsd/string.h>
#include <errno.h>

/* In place of one that could not be opened: patched code stays on the hot path, to no effect. */
static const struct xp_sink no_sink = { .next_block = xp_block_recycle };

static struct {
	atomic_bool running;
	const struct xp_options *options;
	const struct xp_sink *chosen;
	uint32_t start_epoch;
	bool began_mid_run;

	struct xp_lock open_lock; /* for the rest */
	_Atomic uint32_t open_epoch;
	uint32_t modules_announced;
	bool module_refused;
	atomic_uint streams;
} session;

static const struct xp_sink *_Atomic sink = &no_sink;
static struct xp_options copied_options XP_LARGE;

bool xp_session_is_running(void)
{
	return session.running;
}

bool xp_session_is_open(void)
{
	return session.running && session.open_epoch == xp_process_epoch();
}

const struct xp_options *xp_session_options(void)
{
	return session.options ? session.options : &copied_options;
}

const struct xp_sink *xp_session_sink(void)
{
	return sink;
}

bool xp_session_ready(void)
{
	xp_lock(&session.open_lock);

	bool running = session.running;

	if (running && session.open_epoch != xp_process_epoch()) {
		sink = session.chosen->open(session.options) ? &no_sink : session.chosen;
		xp_budget_open(session.options);
		xp_stacks_forget();
		session.modules_announced = 0;
		session.module_refused = false;
		session.open_epoch = xp_process_epoch();
	}
	for (; running && session.modules_announced < xp_module_count();
	     session.modules_announced++)
		if (sink->add_module &&
		    sink->add_module(xp_module(session.modules_announced)->chunk))
			session.module_refused = true;

	xp_unlock(&session.open_lock);
	return running;
}

static void announce(struct xp_thread *self, void *accepted)
{
	(void)self;
	*(bool *)accepted = xp_session_ready() && sink != &no_sink && !session.module_refused;
}

bool xp_session_announce_modules(void)
{
	bool accepted = false;

	xp_enter(announce, &accepted);
	return accepted;
}

uint32_t xp_session_new_stream(void)
{
	return sink->new_stream ? sink->new_stream() : ++session.streams;
}

void xp_session_lose_event(void)
{
	xp_lock(&session.open_lock);
	if (xp_session_is_open() && sink->count_lost)
		sink->count_lost(1);
	xp_unlock(&session.open_lock);
}

void xp_session_tick(uint64_t ticks)
{
	xp_clock_refine(ticks);
	if (sink->tick)
		sink->tick(ticks);
}

static void flush_thread(struct xp_thread *thread, void *unused)
{
	(void)unused;
	xp_stream_flush(thread);
}

void xp_session_flush_threads(void)
{
	xp_threads_visit(flush_thread, NULL);
}

static void save_thread(struct xp_thread *thread, void *unused)
{
	(void)unused;
	xp_stream_flush(thread);
	xp_stream_save(thread);
}

static void set_ending(enum xp_ending ending)
{
	xp_clock_refine(UINT64_MAX - 1);
	if (sink->set_ending)
		sink->set_ending(ending);
}

static void end_process(struct xp_thread *self, void *argument)
{
	enum xp_ending ending = *(enum xp_ending *)argument;

	if (!xp_session_is_open())
		return;

	xp_threads_visit(save_thread, NULL);
	/* Visiting let go of our lock, so the session may have stopped meanwhile. */
	if (xp_session_is_open())
		set_ending(ending);
	self->unbuffered = true;
	self->exec_pending = ending == XP_ENDING_EXEC;
}

void xp_session_end_process(enum xp_ending ending)
{
	if (!xp_runtime_is_ready() || !xp_session_is_open() ||
	    XP_SYSCALL(SYS_getpid) != (long)xp_process_id())
		return;

	/* Only now is it certain that no object will bring a match. */
	if (ending == XP_ENDING_EXIT && session.start_epoch == xp_process_epoch() &&
	    xp_session_trylock()) {
		xp_wishes_warn_unmatched();
		xp_session_unlock();
	}
	xp_enter(end_process, &ending);
}

static void leave_session(struct xp_thread *thread, void *unused)
{
	(void)unused;
	xp_stream_leave_session(thread);
}

static void finish(struct xp_thread *self, void *unused)
{
	(void)self, (void)unused;
	xp_lock(&session.open_lock);
	session.running = false;
	xp_unlock(&session.open_lock);

	xp_threads_visit(leave_session, NULL);
	if (session.open_epoch == xp_process_epoch()) {
		set_ending(XP_ENDING_STOPPED);
		if (sink->close)
			sink->close();
	}
	sink = &no_sink;
	session.open_epoch = 0;
}

static int select_functions(const struct xp_options *options)
{
	if (!session.options->follows_api)
		return xp_loaded_select(options);

	int error = xp_loaded_choose(options);

	xp_api_repatch();
	return error;
}

/* Recording ends before unpatching, and begins after patching: half a patch would be half true. */
static void stop(void)
{
	if (!xp_runtime_is_ready() || !xp_enter(finish, NULL))
		session.running = false;
	select_functions(NULL);
}

static const struct xp_sink *choose_sink(const struct xp_options *options)
{
	const struct xp_sink *llvm_sink = xp_llvm_sink(xp_options_llvm_mode(options));

	if (llvm_sink)
		return llvm_sink;
	if (options->mode == XP_MODE_RING)
		return &xp_ring_sink;
	return options->mode == XP_MODE_PROFILE ? &xp_profile_sink : &xp_stream_sink;
}

static int start(const struct xp_options *options)
{
	/* A copy touches several pages, which a process without sleds would notice. */
	if (session.began_mid_run)
		xp_options_copy(&copied_options, options);
	session.options = session.began_mid_run ? &copied_options : options;
	session.chosen = choose_sink(options);
	session.start_epoch = xp_process_epoch();
	xp_trace_path_init(session.options->file);
	xp_muting_forget();

	int error = select_functions(session.options);

	session.running = !error;
	if (!error && xp_function_count() && !xp_session_announce_modules())
		error = -EIO;
	if (error)
		stop();
	return error;
}

static void load_unwinder(const struct xp_options *options, bool mid_run)
{
	bool is_asked_for = *options->backtrace || *options->trigger;

	if ((is_asked_for || mid_run) && !xp_unwinder_load() &&
	    (is_asked_for || options->verbosity > 0))
		xp_say("native stacks need libunwind.so.8 (Debian: libunwind8), which cannot be "
		       "loaded; tracing goes on without them");
}

static int start_unless_running(const struct xp_options *options, bool mid_run)
{
	if (session.running)
		return -EALREADY;
	session.began_mid_run = mid_run;
	return start(options);
}

static int lock_and_start(const struct xp_options *options, bool mid_run)
{
	load_unwinder(options, mid_run);
	if (!xp_session_lock())
		return -EDEADLK;

	int error = start_unless_running(options, mid_run);

	xp_session_unlock();
	return error;
}

int xp_session_start_locked(const struct xp_options *options)
{
	return start_unless_running(options, false);
}

int xp_session_start(const struct xp_options *options)
{
	return lock_and_start(options, true);
}

int xp_session_start_at_load(const struct xp_options *options)
{
	int error = lock_and_start(options, false);

	/* A server may never reach the warning at exit. Without dlopen, no match can come later. */
	if (!error && xp_function_count() && !xp_program_uses_dlopen() && xp_session_lock()) {
		xp_wishes_warn_unmatched();
		xp_session_unlock();
	}
	return error;
}

bool xp_session_began_mid_run(void)
{
	return session.began_mid_run;
}

int xp_session_stop_locked(void)
{
	if (!session.running)
		return -EALREADY;
	xp_wishes_warn_unmatched();
	stop();
	return 0;
}

int xp_session_stop(void)
{
	if (!xp_session_lock())
		return -EDEADLK;

	int error = xp_session_stop_locked();

	xp_session_unlock();
	return error;
}

struct snapshot_request {
	char *path;
	int error;
};

static void take_snapshot(struct xp_thread *self, void *argument)
{
	struct snapshot_request *request = argument;

	(void)self;
	if (!xp_session_ready() || sink == &no_sink)
		return;

	xp_session_flush_threads();
	xp_session_tick(xp_clock_ticks());
	strlcpy(request->path, xp_output_header() ? xp_output_path() : "", PATH_MAX);
	request->error = 0;
}

int xp_session_snapshot(char path[PATH_MAX])
{
	struct snapshot_request request = { path, -ENODATA };

	path[0] = '\0';
	if (!xp_session_lock())
		return -EDEADLK;

	if (!session.running)
		request.error = -ESRCH;
	else if (xp_runtime_is_ready())
		xp_enter(take_snapshot, &request);
	if (!request.error && sink->snapshot)
		request.error = sink->snapshot(path);
	xp_session_unlock();
	return request.error;
}
