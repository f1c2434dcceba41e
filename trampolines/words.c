#include "trampolines/words.h"

const struct xp_wide_words *xp_wide_words;

void xp_fill_words(uint64_t *words, size_t count, uint64_t value)
{
	typedef uint64_t __attribute__((vector_size(64), aligned(8), may_alias)) line;
	const size_t per_line = sizeof(line) / sizeof(*words);
	size_t done = xp_wide_words ? xp_wide_words->fill(words, count, value) : 0;

	for (; count - done >= per_line; done += per_line)
		*(line *)&words[done] = (line){ 0 } + value;
	while (done < count)
		words[done++] = value;
}

const uint64_t *xp_last_above(const uint64_t *begin, const uint64_t *end, uint64_t bar)
{
	if (xp_wide_words)
		end -= xp_wide_words->skip(end, (size_t)(end - begin), bar);

	while (end - begin >= 4 && end[-1] <= bar && end[-2] <= bar && end[-3] <= bar &&
	       end[-4] <= bar)
		end -= 4;
	while (end > begin && end[-1] <= bar)
		end--;
	return end;
}
