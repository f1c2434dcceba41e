#include "trampolines/words.h"

#include <immintrin.h>

#define AVX2	   __attribute__((target("avx2")))
#define PER_VECTOR (sizeof(__m256i) / sizeof(uint64_t))
#define STEP	   (8 * PER_VECTOR)

AVX2 static size_t fill(uint64_t *words, size_t count, uint64_t value)
{
	const __m256i values = _mm256_set1_epi64x((long long)value);
	size_t done = 0;

	for (; count - done >= STEP; done += STEP) {
#pragma GCC unroll 8
		for (size_t i = 0; i < STEP; i += PER_VECTOR)
			_mm256_storeu_si256((__m256i *)(words + done + i), values);
	}
	return done;
}

/* In 16-bit lanes only the stack field can exceed the bar. */
AVX2 static size_t skip(const uint64_t *end, size_t count, uint64_t bar)
{
	const __m256i bars = _mm256_set1_epi64x((long long)bar);
	size_t done = 0;

	for (; count - done >= STEP; done += STEP) {
		const uint64_t *words = end - done - STEP;
		__m256i most = bars;

#pragma GCC unroll 8
		for (size_t i = 0; i < STEP; i += PER_VECTOR)
			most = _mm256_max_epu16(most,
						_mm256_loadu_si256((const __m256i *)(words + i)));
		most = _mm256_xor_si256(most, bars);
		if (!_mm256_testz_si256(most, most))
			break;
	}
	return done;
}

const struct xp_wide_words xp_avx2_words = { fill, skip };
