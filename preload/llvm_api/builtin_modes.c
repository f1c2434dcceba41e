#include "preload/llvm_api/builtin_modes.h"

#include "patcher/sys.h"
#include "preload/llvm/modes.h"
#include "preload/llvm_api/objects.h"
#include "preload/options/table.h"
#include "preload/session.h"
#include "preload/support/lock.h"
#include "preload/support/say.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define CONFIG_MAX 4096

/* One mode is in use at a time. */
static struct {
	struct xp_lock lock;
	const struct xp_options *defaults;
	_Atomic enum xp_llvm_mode due;
	enum xp_llvm_mode mode;
	enum xp_log_state state;
	bool by_environment; /* xray_mode started it, and the program may yet configure it */
	bool has_log;	     /* finalized, and kept in memory */
	bool flushes_at_exit;
} builtin;

struct processing {
	xp_log_processor *processor;
	const char *name;
};

void xp_builtin_set_defaults(const struct xp_options *options)
{
	builtin.defaults = options;
}

static enum xp_log_state state_of(enum xp_llvm_mode mode)
{
	return mode == builtin.mode ? builtin.state : XP_LOG_UNINITIALIZED;
}

static bool session_is_ours(void)
{
	return xp_session_is_running() && xp_session_options()->follows_api;
}

static void stop(bool keep_log)
{
	builtin.has_log = keep_log && session_is_ours();
	if (!session_is_ours())
		return;

	xp_llvm_keep_logs(keep_log);
	xp_session_stop();
	xp_llvm_keep_logs(false);
}

static bool configure(struct xp_options *options, enum xp_llvm_mode mode, const char *config)
{
	if (builtin.defaults)
		*options = *builtin.defaults;
	else
		xp_options_init(options);
	strlcpy(options->llvm.mode, xp_option_tables[mode].mode_name, sizeof(options->llvm.mode));
	options->follows_api = true;
	options->mode = XP_MODE_STREAM;
	options->trigger[0] = '\0';
	return xp_options_load_mode(options, mode, getauxval(AT_SECURE) ? NULL : environ, config,
				    xp_say_line, NULL);
}

static enum xp_log_state start(enum xp_llvm_mode mode, const char *config)
{
	static struct xp_options options XP_LARGE;

	builtin.due = XP_LLVM_MODE_NONE;
	if (!configure(&options, mode, config))
		return XP_LOG_UNINITIALIZED;

	/* A log that the program configures anew is dropped; that of another mode is written. */
	stop(mode == builtin.mode);

	/* LLVM's logs have no place for the calls that are open already, so none are looked for. */
	int error = xp_session_start_at_load(&options, "");

	if (error == -EALREADY)
		xp_say("the program has started %s, but this library is tracing it already: its "
		       "calls go to that trace instead",
		       options.llvm.mode);
	builtin.mode = mode;
	builtin.by_environment = !config;
	builtin.has_log = false;
	return builtin.state =
		       error && error != -EALREADY ? XP_LOG_UNINITIALIZED : XP_LOG_INITIALIZED;
}

static int lock(void)
{
	xp_lock(&builtin.lock);
	return errno;
}

static void unlock(int saved_errno)
{
	xp_unlock(&builtin.lock);
	errno = saved_errno;
}

void xp_builtin_start_later(enum xp_llvm_mode mode)
{
	builtin.due = mode;
}

void xp_builtin_start_if_due(void)
{
	if (!xp_api_init() || !builtin.due || xp_session_lock_is_mine())
		return;

	int saved_errno = lock();

	if (builtin.due)
		start(builtin.due, NULL);
	unlock(saved_errno);
}

enum xp_log_state xp_builtin_init(enum xp_llvm_mode mode, const char *config, size_t size)
{
	static char text[CONFIG_MAX + 1];

	if (!config)
		return XP_LOG_UNINITIALIZED;

	size_t length = size ? strnlen(config, size) : strlen(config);

	if (length > CONFIG_MAX) {
		xp_say("the configuration of %s is longer than %u bytes",
		       xp_option_tables[mode].mode_name, CONFIG_MAX);
		return XP_LOG_UNINITIALIZED;
	}

	int saved_errno = lock();
	enum xp_log_state state = state_of(mode);

	memcpy(text, config, length);
	text[length] = '\0';
	/* LLVM starts only basic mode by itself, so programs expect to configure the others. */
	if (state == XP_LOG_UNINITIALIZED ||
	    (state == XP_LOG_INITIALIZED && builtin.by_environment && mode != XP_LLVM_MODE_BASIC))
		state = start(mode, text);
	unlock(saved_errno);
	return state;
}

static void flush_profile(int status, void *unused)
{
	(void)status, (void)unused;
	xp_builtin_flush(XP_LLVM_MODE_PROFILING);
}

enum xp_log_state xp_builtin_finalize(enum xp_llvm_mode mode)
{
	int saved_errno = lock();
	bool keeps_log = mode != XP_LLVM_MODE_BASIC;

	if (state_of(mode) == XP_LOG_INITIALIZED) {
		stop(keeps_log);
		builtin.state = keeps_log ? XP_LOG_FINALIZED : XP_LOG_UNINITIALIZED;
	}
	if (state_of(XP_LLVM_MODE_PROFILING) == XP_LOG_FINALIZED && !builtin.flushes_at_exit)
		builtin.flushes_at_exit = on_exit(flush_profile, NULL) == 0;

	enum xp_log_state state = keeps_log ? state_of(mode) : XP_LOG_FINALIZED;

	unlock(saved_errno);
	return state;
}

enum xp_log_flush xp_builtin_flush(enum xp_llvm_mode mode)
{
	if (mode == XP_LLVM_MODE_BASIC)
		return XP_LOG_FLUSHED;

	int saved_errno = lock();
	bool flushed = state_of(mode) == XP_LOG_FINALIZED;

	if (flushed) {
		flushed = !builtin.has_log || xp_llvm_flush_log() == 0;
		builtin.has_log = false;
		builtin.state = XP_LOG_UNINITIALIZED;
	}
	unlock(saved_errno);
	return flushed ? XP_LOG_FLUSHED : XP_LOG_NOT_FLUSHING;
}

static void process(void *context, const void *bytes, size_t size)
{
	const struct processing *processing = context;

	processing->processor(processing->name, (struct xp_log_buffer){ bytes, size });
}

void xp_builtin_process_buffers(xp_log_processor *processor, const char *name)
{
	if (builtin.has_log)
		xp_llvm_visit_log(process, &(struct processing){ processor, name });
}
