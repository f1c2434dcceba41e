#include "preload/llvm_api/takeover.h"

#include "patcher/sys.h"
#include "preload/modes/census.h"
#include "preload/modes/muting.h"
#include "preload/objects/loaded.h"
#include "preload/recording/gate.h"
#include "preload/session.h"
#include "preload/support/say.h"
#include "preload/support/symbols.h"
#include "preload/support/text.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* A thread that has run for this long has left the sled that it was in. */
#define LEAVING_NS   200000
#define MOST_WAIT_MS 2000
/* The kernel's id for the CPU clock of a thread. */
#define THREAD_CLOCK(tid) ((int)(~(tid) << 3 | 6))

struct handover {
	struct xp_module *module;
	struct xp_llvm_claim claim;
};

/* It starts from .preinit_array, which few other programs have. */
static bool may_have_runtime(void)
{
	return xp_program_has_preinit();
}

bool xp_llvm_runtime_has_patched(void)
{
	const struct xp_object *object;

	if (!may_have_runtime() || !xp_session_lock())
		return false;

	bool has_patched = xp_loaded_find(0, &object) && xp_object_is_llvms(object);

	xp_session_unlock();
	return has_patched;
}

static void mark_in_trace(struct xp_thread *self, void *context)
{
	const struct handover *handover = context;
	struct xp_module *module = handover->module;
	uint32_t end = handover->claim.first + handover->claim.count;
	uint32_t ids[XP_CENSUS_FUNCTIONS], count = 0;

	(void)self;
	if (!xp_session_ready())
		return;

	for (uint32_t i = handover->claim.first; i < end; i++) {
		if (module->wishes[i] & (XP_WISH_RECORD | XP_WISH_AWAITED))
			ids[count++] = module->chunk->first_id + i;
		if (count == XP_CENSUS_FUNCTIONS || (count && i + 1 == end)) {
			xp_muting_note(module, ids, count);
			count = 0;
		}
	}
}

static bool is_runnable(uint32_t tid)
{
	char path[64], text[128];

	xp_format(path, sizeof(path), "/proc/self/task/%u/stat", tid);

	const char *name_end =
		xp_sys_read_file(path, text, sizeof(text)) > 0 ? strrchr(text, ')') : NULL;

	return name_end && name_end[1] && (name_end[2] == 'R' || name_end[2] == 'D');
}

/* One may have been preempted inside a sled, or be about to return into one. */
static void wait_for_threads(void)
{
	unsigned waited_ms = 0;

	for (const struct xp_thread *thread = xp_threads_first(); thread; thread = thread->next) {
		uint32_t tid = thread->tid;

		if (thread == xp_self || !tid)
			continue;

		uint64_t start_ns = xp_clock_ns(THREAD_CLOCK(tid));

		for (; waited_ms < MOST_WAIT_MS && is_runnable(tid) &&
		       xp_clock_ns(THREAD_CLOCK(tid)) - start_ns < LEAVING_NS;
		     waited_ms++)
			xp_sys_sleep_ms(1);
	}
}

static void announce(struct xp_module *module, const struct xp_llvm_claim *claim)
{
	if (claim->count == module->chunk->function_count)
		xp_say("%s: LLVM's XRay runtime takes over its sleds and traces them from here on; "
		       "this library's trace has the calls until now",
		       xp_module_path(module));
	else if (!module->is_shared_with_llvm)
		xp_say("%s: LLVM's XRay runtime takes over single functions, first %s, and traces "
		       "them from here on; this library traces the others",
		       xp_module_path(module), xp_module_symbol(module, claim->first));
	module->is_shared_with_llvm = true;
}

void xp_takeover_notice(uintptr_t start, size_t size, int protection)
{
	const struct xp_object *object;

	if (protection != (PROT_READ | PROT_WRITE | PROT_EXEC) || !size || !may_have_runtime() ||
	    (xp_self && xp_self->inside) || !xp_session_lock())
		return;

	struct handover handover = { .module = xp_loaded_find(start + size - 1, &object) };

	if (handover.module)
		handover.claim = xp_object_llvm_claim(object, start, start + size);
	if (handover.claim.count)
		xp_link_events_to_llvm(xp_find_program_function("__xray_CustomEvent"),
				       xp_find_program_function("__xray_TypedEvent"));
	if (handover.claim.live_sleds) {
		xp_enter(mark_in_trace, &handover);
		xp_loaded_refresh(handover.module, object->bias, handover.claim.first,
				  handover.claim.count);
		announce(handover.module, &handover.claim);
		wait_for_threads();
	}
	xp_session_unlock();
}
