#include "logfmt/machine/region.h"

#include "logfmt/machine/stack.h"

#include <errno.h>

static int compare(const struct xp_region *a, const struct xp_region *b)
{
	return (a->range.high > b->range.high) - (a->range.high < b->range.high);
}

RB_GENERATE_INTERNAL(xp_regions, xp_region, node, compare, __attribute__((unused)) static)

struct xp_region *xp_region_from(struct xp_space *space, uint64_t address)
{
	struct xp_region key = { .range.high = address + 1 };

	return address == UINT64_MAX ? NULL : RB_NFIND(xp_regions, &space->regions, &key);
}

struct xp_region *xp_region_before(struct xp_space *space, struct xp_region *region)
{
	return region ? RB_PREV(xp_regions, &space->regions, region)
		      : RB_MAX(xp_regions, &space->regions);
}

struct xp_region *xp_region_add(struct xp_space *space, struct xp_machine *machine,
				struct xp_bounds range)
{
	struct xp_region *region = machine->resize(machine->context, NULL, 0, sizeof(*region));

	if (!region) {
		machine->error = -ENOMEM;
		return NULL;
	}
	*region = (struct xp_region){ .range = range, .fibre = ++machine->fibre_count };
	RB_INSERT(xp_regions, &space->regions, region);
	return region;
}

void xp_region_remove(struct xp_space *space, struct xp_machine *machine, struct xp_region *region,
		      uint32_t flags, uint64_t ns)
{
	if (region->stack) {
		xp_stack_abandon(machine, region->stack, flags, ns);
		xp_stack_release(machine, region->stack);
	}
	RB_REMOVE(xp_regions, &space->regions, region);
	machine->resize(machine->context, region, sizeof(*region), 0);
}

void xp_space_end(struct xp_space *space, struct xp_machine *machine, uint64_t ns)
{
	for (struct xp_region *region; (region = xp_region_from(space, 0));)
		xp_region_remove(space, machine, region, XP_CALL_OPEN, ns);
}
