#include "preload/gate.h"

#include "preload/process.h"
#include "preload/signals.h"
#include "preload/stream.h"

struct passage {
	xp_gated *work;
	void *argument;
	struct xp_thread *self;
	uint32_t guest;
};

static void run(void *context)
{
	const struct passage *passage = context;

	xp_stream_interrupt(passage->self, passage->guest);
	passage->work(passage->self, passage->argument);
	xp_stream_resume(passage->self);
}

bool xp_enter(xp_gated *work, void *argument)
{
	struct passage passage = { work, argument, NULL, 0 };
	struct xp_signal_hold hold;

	if (xp_self && xp_self->inside)
		return false;

	xp_signals_hold(&hold);
	if (xp_self && xp_self->fork_patience)
		passage.guest = xp_process_guest_id();

	struct xp_thread *self = passage.self = xp_thread_join();

	if (self) {
		xp_lock(&self->lock);
		self->inside = true;
		xp_cpu_call(run, &passage, self);
		self->inside = false;
		xp_unlock(&self->lock);
	}
	xp_signals_release(&hold);
	return self;
}
