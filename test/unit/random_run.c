#include "test/unit/random_run.h"

#include <stdlib.h>

#define THREADS	     3
#define FIBRES	     6 /* the first half are declared */
#define FIBRE_BYTES  0x10000u
#define SIGNAL_BYTES 0x10000u
#define MAX_DEPTH    40

struct stack {
	uint64_t top;
	unsigned depth;
	size_t open[MAX_DEPTH + 1];
	struct thread *runner;
	uint64_t left_ns;
};

struct thread {
	struct xp_writer_thread *writer;
	struct stack own;
	struct stack *stack;
	uint64_t signal_top;
	unsigned handler_depth; /* 1 + the depth that a handler interrupted; or 0 */
	uint64_t ns;
};

static struct {
	struct random_run *run;
	uint64_t random;
	struct xp_timebase timebase;
	uint64_t ticks;
	struct thread threads[THREADS];
	struct stack fibres[FIBRES];
} world;

static unsigned pick(unsigned count)
{
	world.random = world.random * 6364136223846793005u + 1442695040888963407u;
	return (unsigned)(world.random >> 33) % count;
}

static struct xp_call *call_at(const struct stack *stack, unsigned level)
{
	return &world.run->calls[stack->open[level]].call;
}

static uint64_t next_instant(void)
{
	world.ticks += 8 + (pick(200) ? pick(300) : (uint64_t)pick(1000) << pick(30));
	return xp_timebase_after(&world.timebase, world.ticks, 0);
}

/* The thread runs on its stack until @ns. */
static void spend(struct thread *thread, uint64_t ns)
{
	const struct stack *stack = thread->stack;

	for (unsigned i = 0; i < stack->depth; i++)
		call_at(stack, i)->total_ns += ns - thread->ns;
	if (stack->depth)
		call_at(stack, stack->depth - 1)->self_ns += ns - thread->ns;
	thread->ns = ns;
}

static void close_calls(struct stack *stack, unsigned depth, uint32_t flags, uint64_t ns)
{
	while (stack->depth > depth) {
		struct xp_call *call = call_at(stack, --stack->depth);

		call->flags |= flags;
		call->end_ns = ns;
	}
}

static void enter(struct thread *thread, uint64_t address)
{
	struct stack *stack = thread->stack;
	struct kit_call *entry = &world.run->calls[world.run->call_count];

	*entry = (struct kit_call){
		.call = { .function = pick(20), .start_ns = thread->ns, .stack = address },
		.parent_start_ns = stack->depth ? call_at(stack, stack->depth - 1)->start_ns : 0,
		.depth = stack->depth + 1,
		.entry_thread = (uint32_t)(thread - world.threads),
		.fibre = stack != &thread->own,
	};
	for (unsigned i = 0; i < stack->depth; i++) {
		if (call_at(stack, i)->function == entry->call.function)
			entry->call.flags = XP_CALL_RECURSIVE;
	}
	stack->open[stack->depth++] = world.run->call_count++;
	xp_writer_record(thread->writer, XP_KIND_ENTRY, entry->call.function + 1, world.ticks,
			 address);
}

static void enter_deeper(struct thread *thread)
{
	const struct stack *stack = thread->stack;

	enter(thread, stack->depth ? call_at(stack, stack->depth - 1)->stack - 16 * (1 + pick(40))
				   : stack->top);
}

static void leave(struct thread *thread, unsigned kind)
{
	struct stack *stack = thread->stack;
	const struct xp_call *call = call_at(stack, stack->depth - 1);

	xp_writer_record(thread->writer, kind, call->function + 1, world.ticks, call->stack);
	close_calls(stack, stack->depth - 1, kind == XP_KIND_TAIL ? XP_CALL_TAIL : 0, thread->ns);
	if (stack->depth < thread->handler_depth)
		thread->handler_depth = 0;
}

/* As an exception, longjmp or siglongjmp does; then the frame that caught it calls or returns. */
static void unwind(struct thread *thread)
{
	struct stack *stack = thread->stack;
	unsigned depth = pick(stack->depth);
	uint64_t address = call_at(stack, depth)->stack;

	close_calls(stack, depth, XP_CALL_UNWOUND, thread->ns);
	if (depth + 1 < thread->handler_depth)
		thread->handler_depth = 0;
	if (depth && depth + 1 != thread->handler_depth && pick(2))
		leave(thread, XP_KIND_EXIT);
	else
		enter(thread, address);
}

static void switch_stacks(struct thread *thread, uint64_t ns)
{
	unsigned index = pick(FIBRES + 2);
	struct stack *stack = index < FIBRES ? &world.fibres[index] : &thread->own;
	struct thread *other = stack->runner;

	if (index < FIBRES && !world.run->fibres_migrate &&
	    index % THREADS != (unsigned)(thread - world.threads))
		return;
	if (stack == thread->stack || (other && other->handler_depth))
		return;
	/* The other thread went back to its scheduler, which is not traced. */
	if (other && index < FIBRES) {
		other->stack = &other->own;
		stack->left_ns = other->ns;
	}
	if (thread->stack->depth)
		spend(thread, ns);
	thread->stack->runner = NULL;
	thread->stack->left_ns = thread->ns;
	if (thread->ns < stack->left_ns)
		thread->ns = stack->left_ns;
	thread->stack = stack;
	stack->runner = thread;
}

static void step(struct thread *thread)
{
	uint64_t ns = next_instant();
	unsigned choice = pick(100);

	if (!thread->handler_depth && !pick(12))
		switch_stacks(thread, ns);
	else if (!thread->handler_depth && choice < 3 && thread->stack->depth < MAX_DEPTH &&
		 thread->stack->depth)
		thread->handler_depth = thread->stack->depth + 1;
	spend(thread, ns);

	unsigned depth = thread->stack->depth;

	if (depth + 1 == thread->handler_depth)
		enter(thread, thread->signal_top);
	else if (!depth || (depth < MAX_DEPTH && choice < 55))
		enter_deeper(thread);
	else if (choice < 97)
		leave(thread, choice < 90 ? XP_KIND_EXIT : XP_KIND_TAIL);
	else
		unwind(thread);
	if (!pick(60))
		xp_writer_end_block(thread->writer);
	if (!pick(100))
		xp_writer_cpu(thread->writer, pick(4));
}

static void begin_threads(struct kit *kit)
{
	for (unsigned i = 0; i < THREADS; i++) {
		struct thread *thread = &world.threads[i];
		/* One signal stack lies above its thread's own. */
		uint64_t signal_low = (i ? 0x100000u : 0x70000000u) + i * SIGNAL_BYTES;

		*thread = (struct thread){
			.writer = kit_thread(kit, KIT_PID + i, 0),
			.own.top = kit_stack_at(0) + i * 2 * (KIT_STACK_HIGH - KIT_STACK_LOW),
			.stack = &thread->own,
			.signal_top = signal_low + SIGNAL_BYTES - 16,
			.ns = world.timebase.start_ns,
		};
		kit_declare(kit, thread->writer, XP_STACK_SIGNAL, signal_low,
			    signal_low + SIGNAL_BYTES);
	}
	for (unsigned i = 0; i < FIBRES; i++) {
		bool declared = i < FIBRES / 2;
		/* Declared stacks touch. The others are too far apart to pass for big frames. */
		uint64_t low = 0x1000000u + i * (declared ? FIBRE_BYTES : 0x200000u);

		world.fibres[i] = (struct stack){ .top = low + FIBRE_BYTES - 16 };
		if (declared)
			kit_declare(kit, world.threads[i % THREADS].writer, XP_STACK_FIBRE, low,
				    low + FIBRE_BYTES);
	}
}

static void end_threads(uint64_t ns)
{
	for (unsigned i = 0; i < THREADS; i++) {
		struct thread *thread = &world.threads[i];

		if (!thread->stack->depth)
			thread->stack = &thread->own;
		spend(thread, ns);
		close_calls(&thread->own, 0, XP_CALL_OPEN, ns);
	}
	for (unsigned i = 0; i < FIBRES; i++)
		close_calls(&world.fibres[i], 0, XP_CALL_OPEN, ns);
}

void random_run(struct random_run *run, struct kit *kit)
{
	world.run = run;
	world.random = run->seed;
	world.ticks = (uint64_t)pick(1u << 30) << 20;
	/* From 4 GHz to 19 MHz. */
	world.timebase = (struct xp_timebase){ world.ticks, 1 + pick(1u << 30),
					       XP_RATE_NANOSECONDS / 4 + ((uint64_t)pick(1u << 30)
									  << (pick(2) ? 9 : 16)) };

	const struct xp_file_header header = {
		.pid = KIT_PID,
		.start_ticks = world.timebase.start_ticks,
		.start_ns = world.timebase.start_ns,
		.status = { .ns_per_tick = world.timebase.ns_per_tick, .ending = XP_ENDING_EXIT },
	};
	struct thread *thread = world.threads;

	run->calls = calloc(run->steps, sizeof(*run->calls));
	run->call_count = 0;
	kit_begin(kit, &header);
	kit->now = world.ticks;
	begin_threads(kit);
	for (unsigned i = 0; i < run->steps; i++) {
		if (!pick(6))
			thread = &world.threads[pick(THREADS)];
		step(thread);
	}
	end_threads(next_instant());
	xp_writer_header(kit->writer)->status.end_ticks = world.ticks;
	kit_finish(kit);
}
