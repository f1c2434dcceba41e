/* For CPUs whose baseline vectors the compiler uses already. */
#include "trampolines/words.h"

size_t xp_fill_wide(uint64_t *words, size_t count,
		    uint64_t value) /* NOLINT(*-non-const-parameter) */
{
	(void)words, (void)count, (void)value;
	return 0;
}

size_t xp_skip_wide(const uint64_t *end, size_t count, uint64_t bar)
{
	(void)end, (void)count, (void)bar;
	return 0;
}
