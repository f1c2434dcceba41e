#include "logfmt/machine/switch.h"

#include "logfmt/machine/guess.h"
#include "logfmt/machine/region.h"
#include "logfmt/machine/stack.h"

/* How far a thread's own stack is taken to reach when its bounds are unknown. */
#define OWN_REACH_BYTES (8u << 20)

static void forget_window(struct xp_lane *lane)
{
	lane->window = (struct xp_bounds){ 0, 0 };
}

static void leave_signal_stack(struct xp_lane *lane, uint64_t ns)
{
	if (lane->handler_depth != XP_NONE)
		xp_stack_unwind(lane, lane->handler_depth, XP_CALL_UNWOUND, ns);
	lane->handler_depth = XP_NONE;
}

static void park(struct xp_lane *lane)
{
	lane->current->runner = NULL;
	lane->current->parked_ns = lane->now_ns;
}

static void resume(struct xp_lane *lane, struct xp_stack *stack)
{
	lane->now_ns = xp_stack_wait(stack, lane->now_ns);
	lane->current = stack;
	stack->runner = lane;
	stack->hidden = lane->min_duration_ns == XP_HIDE_ALL;
	stack->track.thread = lane->thread;
	stack->track.cpu = lane->cpu;
	if (!lane->min_duration_ns)
		xp_lane_reveal(lane);
	forget_window(lane);
}

/* The time between the last event on one stack and the first on the next goes to the former. */
static void switch_to(struct xp_lane *lane, struct xp_stack *stack, uint64_t ns)
{
	struct xp_stack *old = lane->current;
	struct xp_region *region = old->region;

	if (old == stack)
		return;
	if (old->track.depth)
		lane->now_ns = ns;
	park(lane);
	resume(lane, stack);
	if (!region || old->track.depth)
		return;
	if (region->declared_high) {
		xp_stack_release(lane->machine, old);
		region->stack = NULL;
	} else {
		xp_region_remove(lane->space, lane->machine, region, 0, ns);
	}
}

void xp_switch_home(struct xp_lane *lane, uint64_t ns)
{
	leave_signal_stack(lane, ns);
	switch_to(lane, lane->own, ns);
	forget_window(lane);
}

/* A thread that seemed to be on the region's stack left it after its last event, unseen. */
static void evict(struct xp_region *region)
{
	struct xp_lane *runner = region->stack ? region->stack->runner : NULL;

	if (runner) {
		leave_signal_stack(runner, runner->now_ns);
		park(runner);
		resume(runner, runner->own);
	}
}

void xp_space_clear(struct xp_space *space, struct xp_machine *machine, struct xp_bounds range,
		    uint64_t ns)
{
	struct xp_region *region;

	while ((region = xp_region_from(space, range.low)) && region->range.low < range.high) {
		evict(region);
		xp_region_remove(space, machine, region, XP_CALL_UNWOUND, ns);
	}
}

static void clear_range(struct xp_lane *lane, struct xp_bounds range, uint64_t ns)
{
	xp_space_clear(lane->space, lane->machine, range, ns);
}

void xp_switch_declare_fibre(struct xp_lane *lane, struct xp_bounds range)
{
	struct xp_region *host = lane->current->region;

	if (range.low >= range.high)
		return;
	lane->has_fibres = true;
	/* A local variable of the running fibre, which goes on below it. */
	if (host && host->declared_high && range.low > host->range.low &&
	    range.high < host->range.high)
		host->range.high = range.low;
	clear_range(lane, range, lane->now_ns);

	struct xp_region *region = xp_region_add(lane->space, lane->machine, range);

	if (region)
		region->declared_high = range.high;
	forget_window(lane);
}

void xp_switch_declare_old_fibre(struct xp_lane *lane, struct xp_bounds range)
{
	struct xp_region *seen = xp_region_from(lane->space, range.low);
	struct xp_region *next = seen ? xp_region_from(lane->space, seen->range.high) : NULL;

	if (!seen || seen->range.low < range.low || seen->range.high > range.high ||
	    (next && next->range.low < range.high)) {
		xp_switch_declare_fibre(lane, range);
		return;
	}
	seen->range = range;
	seen->declared_high = range.high;
	lane->has_fibres = true;
	forget_window(lane);
}

static struct xp_region *declared_at(struct xp_space *space, uint64_t address)
{
	struct xp_region *region = xp_region_from(space, address);

	return region && region->range.low <= address && region->declared_high ? region : NULL;
}

bool xp_space_give_fibre(struct xp_space *space, uint64_t address, struct xp_fibre *fibre)
{
	struct xp_region *region = declared_at(space, address);

	if (!region || region->is_away)
		return false;

	/* The range stays, so that a fibre that is a local variable is missed when it comes back.
	 */
	evict(region);
	*fibre = (struct xp_fibre){ region->range, region->stack };
	region->stack = NULL;
	region->is_away = true;
	return true;
}

const struct xp_track *xp_lane_take_fibre(struct xp_lane *lane, const struct xp_fibre *fibre)
{
	xp_switch_declare_fibre(lane, fibre->range);

	struct xp_region *region = declared_at(lane->space, fibre->range.low);

	if (!fibre->stack)
		return NULL;
	if (!region) {
		fibre->stack->shown = 0;
		xp_stack_abandon(lane->machine, fibre->stack, XP_CALL_UNWOUND, 0);
		xp_stack_release(lane->machine, fibre->stack);
		return NULL;
	}
	region->stack = fibre->stack;
	region->stack->region = region;
	return &region->stack->track;
}

void xp_switch_declare_signal_stack(struct xp_lane *lane, struct xp_bounds range)
{
	/* A handler's stack can be disarmed under it, but it is still running there. */
	if (range.low >= range.high && lane->handler_depth < lane->current->track.depth)
		return;
	lane->signal_range = range;
	forget_window(lane);
}

void xp_lane_set_stacks(struct xp_lane *lane, const struct xp_block *block)
{
	struct xp_bounds own = { block->stack_low, block->stack_high };
	struct xp_bounds signal = { block->signal_stack_low, block->signal_stack_high };

	if (own.low < own.high) {
		if (!lane->has_history)
			clear_range(lane, own, lane->now_ns);
		lane->own_range = own;
		lane->own_range_known = true;
		forget_window(lane);
	}
	if (signal.low != lane->block_signal_range.low ||
	    signal.high != lane->block_signal_range.high)
		xp_switch_declare_signal_stack(lane, signal);
	lane->block_signal_range = signal;
}

static bool is_own(const struct xp_lane *lane, uint64_t address)
{
	return xp_range_holds(lane->own_range, address) ||
	       (!lane->own_range_known && !lane->own_range.high);
}

bool xp_switch_is_shared(const struct xp_lane *lane, uint64_t address)
{
	if (xp_range_holds(lane->window, address) || xp_range_holds(lane->signal_range, address))
		return false;
	return !is_own(lane, address) || lane->space->regions.rbh_root;
}

bool xp_switch_is_current(const struct xp_lane *lane, uint64_t address)
{
	const struct xp_region *region = xp_region_from(lane->space, address);

	if (xp_range_holds(lane->signal_range, address))
		return lane->handler_depth != XP_NONE;
	if (region && region->range.low <= address)
		return region == lane->current->region;
	return lane->current == lane->own && is_own(lane, address);
}

bool xp_switch_is_known(const struct xp_lane *lane, uint64_t address)
{
	return declared_at(lane->space, address) ||
	       (lane->own_range_known && xp_range_holds(lane->own_range, address));
}

bool xp_lane_lacks_fibre(const struct xp_lane *lane, uint64_t address)
{
	const struct xp_region *region = declared_at(lane->space, address);

	return region ? region->is_away : !xp_range_holds(lane->own_range, address);
}

static uint64_t below(uint64_t address, uint64_t distance)
{
	return address > distance ? address - distance : 0;
}

static uint64_t above(uint64_t address, uint64_t distance)
{
	return address < UINT64_MAX - distance ? address + distance : UINT64_MAX;
}

/* Cut @other, which does not hold @address, out of the window around @address. */
static void narrow_window(struct xp_lane *lane, struct xp_bounds other, uint64_t address)
{
	if (other.low >= other.high)
		return;
	if (other.high <= address && other.high > lane->window.low)
		lane->window.low = other.high;
	if (other.low > address && other.low < lane->window.high)
		lane->window.high = other.low;
}

static void enter_own_stack(struct xp_lane *lane, const struct xp_event *event)
{
	uint64_t address = event->address;

	switch_to(lane, lane->own, event->ns);
	if (lane->own_range_known) {
		/* Stacks that were local variables die with their frame. */
		struct xp_bounds dead = { lane->own_range.low, address };

		clear_range(lane, dead, event->ns);
		if (xp_range_holds(dead, lane->signal_range.low))
			lane->signal_range = (struct xp_bounds){ 0, 0 };
		lane->window = lane->own_range;
	} else {
		struct xp_bounds *own = &lane->own_range;

		if (!own->high || below(address, OWN_REACH_BYTES) < own->low)
			own->low = below(address, OWN_REACH_BYTES);
		if (above(address, OWN_REACH_BYTES) > own->high)
			own->high = above(address, OWN_REACH_BYTES);
		lane->window = (struct xp_bounds){ below(address, OWN_REACH_BYTES / 2),
						   above(address, OWN_REACH_BYTES / 2) };
	}

	struct xp_region *next = xp_region_from(lane->space, address);
	struct xp_region *previous = xp_region_before(lane->space, next);

	if (next)
		narrow_window(lane, next->range, address);
	if (next && !next->declared_high && next->range.low - address > XP_NEAR_BYTES)
		narrow_window(lane,
			      (struct xp_bounds){ next->range.low - XP_NEAR_BYTES, UINT64_MAX },
			      address);
	if (previous)
		narrow_window(lane, previous->range, address);
}

static bool enter_region(struct xp_lane *lane, struct xp_region *region, uint64_t ns)
{
	if (!region->stack) {
		region->stack = xp_stack_acquire(lane->machine, lane->now_ns);
		if (!region->stack)
			return false;
		region->stack->region = region;
		region->stack->track.fibre = region->fibre;
	}
	if (region->stack != lane->current)
		evict(region);
	switch_to(lane, region->stack, ns);
	lane->window = region->range;
	lane->has_fibres = true;
	return true;
}

static bool enter_stack(struct xp_lane *lane, const struct xp_event *event)
{
	struct xp_region *region = xp_region_from(lane->space, event->address);
	struct xp_region *host = lane->current->region;

	if (region && region->range.low <= event->address)
		return enter_region(lane, region, event->ns);
	if (host && event->address >= host->range.high && event->address < host->declared_high) {
		/* The fibre has left the frame that held other fibres' stacks. */
		clear_range(lane, (struct xp_bounds){ host->range.high, event->address + 1 },
			    event->ns);
		host->range.high = region && region->range.low < host->declared_high
					   ? region->range.low
					   : host->declared_high;
		return enter_region(lane, host, event->ns);
	}
	if (is_own(lane, event->address) && !xp_guess_on_local_fibre(lane, event, region)) {
		enter_own_stack(lane, event);
		return true;
	}
	region = xp_guess_region(lane, event, region);
	return region && enter_region(lane, region, event->ns);
}

bool xp_switch_to_event(struct xp_lane *lane, const struct xp_event *event)
{
	if (xp_range_holds(lane->window, event->address) &&
	    (lane->current != lane->own || lane->handler_depth != XP_NONE ||
	     !xp_guess_inside_own_frame(lane, event)))
		return true;
	if (xp_range_holds(lane->signal_range, event->address)) {
		if (lane->handler_depth == XP_NONE)
			lane->handler_depth = lane->current->track.depth;
		lane->window = lane->signal_range;
		return true;
	}
	leave_signal_stack(lane, event->ns);
	if (!enter_stack(lane, event))
		return false;
	narrow_window(lane, lane->signal_range, event->address);
	return true;
}

bool xp_lane_begin(struct xp_lane *lane, struct xp_machine *machine, struct xp_space *space,
		   uint32_t thread)
{
	*lane = (struct xp_lane){
		.known_since_ns = UINT64_MAX,
		.machine = machine,
		.space = space,
		.thread = thread,
		.first_ns = UINT64_MAX,
		.now_ns = space->timebase.start_ns,
		.cpu = XP_CPU_UNKNOWN,
		.handler_depth = XP_NONE,
	};
	lane->own = xp_stack_acquire(machine, lane->now_ns);
	if (lane->own)
		resume(lane, lane->own);
	return lane->own;
}

void xp_lane_end(struct xp_lane *lane, uint64_t ns)
{
	if (!lane->own)
		return;
	if (ns < lane->now_ns)
		ns = lane->now_ns;
	xp_lane_reveal(lane);
	if (lane->handler_depth != XP_NONE)
		xp_stack_unwind(lane, lane->handler_depth, XP_CALL_OPEN, ns);
	lane->handler_depth = XP_NONE;
	switch_to(lane, lane->own, ns);
	xp_lane_reveal(lane);
	xp_stack_unwind(lane, 0, XP_CALL_OPEN, ns > lane->now_ns ? ns : lane->now_ns);
	xp_stack_release(lane->machine, lane->own);
	lane->own = NULL;
	lane->current = NULL;
}
