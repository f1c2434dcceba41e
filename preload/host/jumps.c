#include "preload/host/jumps.h"

#include "preload/recording/clock.h"
#include "preload/recording/gate.h"
#include "preload/recording/stream.h"
#include "preload/support/symbols.h"
#include "trampolines/caller.h"

#define NOTE_WORDS 3

struct jump {
	uintptr_t from;
	uintptr_t to;
};

static const uintptr_t *pointer_guard;

void xp_jumps_init(void)
{
	pointer_guard = xp_find_next_function("__pointer_chk_guard");
}

static bool is_listed(const struct xp_open_frames *open, uintptr_t stack)
{
	return !open->unknown && xp_range_has(open->stack, stack) &&
	       !xp_range_has(open->signal_stack, stack);
}

/* End the calls at or below the jump's target. */
static void note_jump(struct xp_thread *self, struct jump jump, uint64_t ticks)
{
	struct xp_open_frames *open = &self->open;
	uint64_t stack = jump.to, now = self->now;
	size_t depth = open->depth;

	if (is_listed(open, jump.from) && is_listed(open, jump.to) &&
	    (!depth || open->frames[depth - 1].stack > jump.to))
		return;

	xp_stream_make_room(self, NOTE_WORDS);
	self->now = ticks > self->stream.latest_ticks ? ticks : self->stream.latest_ticks;
	xp_stream_note(self, XP_NOTE_JUMP, 0, &stack, sizeof(stack));
	self->now = now;
	if (is_listed(open, jump.to))
		xp_open_frames_commit(open, 0, jump.to);
}

static bool is_recording(const struct xp_thread *self)
{
	return self && self->stream.block;
}

static void note_longjmp(struct xp_thread *self, void *jump)
{
	if (is_recording(self) && !self->guest && xp_stream_ready(self))
		note_jump(self, *(struct jump *)jump, self->now);
}

void xp_jumps_notice_longjmp(const void *jump_buffer, uintptr_t stack)
{
	uintptr_t target = xp_cpu_jump_stack(jump_buffer, pointer_guard);
	struct jump jump = { stack, target - xp_cpu_return_address_size };

	if (target && is_recording(xp_self))
		xp_enter(note_longjmp, &jump);
}

/* Only where a call pushes its return address is it known which word a live call leaves alone. */
static size_t watched_count(const struct xp_open_frames *open)
{
	if (!xp_cpu_return_address_size)
		return 0;
	return open->depth < XP_WATCHED_RETURNS ? open->depth : XP_WATCHED_RETURNS;
}

static const uintptr_t *return_slot(const struct xp_open_frames *open, size_t from_inside)
{
	return (const uintptr_t *)(uintptr_t)open->frames[open->depth - 1 - from_inside].stack;
}

static void watch_returns(struct xp_thread *self, void *unused)
{
	(void)unused;
	if (!is_recording(self) || self->guest)
		return;

	self->unwinding.ticks = self->now;
	self->unwinding.depth = self->open.depth;
	for (size_t i = 0; i < watched_count(&self->open); i++)
		self->unwinding.returns[i] = *return_slot(&self->open, i);
}

void xp_jumps_notice_unwinder(void)
{
	struct xp_thread *self = xp_self;

	if (!is_recording(self) || self->inside)
		return;
	if (self->unwinding.ticks)
		self->unwinding.ticks = xp_clock_ticks();
	else
		xp_enter(watch_returns, NULL);
}

/*
 * The first call that a handler makes puts its return address where that of the outermost unwound
 * call was. Return: the stack pointer of the outermost call that has lost its own, or 0.
 */
static uintptr_t outermost_overwritten(const struct xp_thread *self)
{
	const struct xp_open_frames *open = &self->open;

	for (size_t i = open->depth == self->unwinding.depth ? watched_count(open) : 0; i--;)
		if (*return_slot(open, i) != self->unwinding.returns[i])
			return (uintptr_t)return_slot(open, i);
	return 0;
}

void xp_jumps_settle(struct xp_thread *self)
{
	uint64_t ticks = self->unwinding.ticks;
	uintptr_t stack = self->sled->stack;

	self->unwinding.ticks = 0;
	if (!ticks || self->guest)
		return;

	if (xp_word_kind(self->sled->word) != XP_KIND_ENTRY) {
		stack -= XP_STACK_UNIT;
	} else if (is_listed(&self->open, stack)) {
		uintptr_t overwritten = outermost_overwritten(self);

		stack = overwritten > stack ? overwritten : stack;
	}
	note_jump(self, (struct jump){ stack, stack }, ticks);
}
