#include "test/unit/suite.h"
#include "trampolines/words.h"

#define COUNT 150
#define BAR   0x8000ffffffffffffu

/* The second run of each test takes the vector code, where the CPU has it. */
static void choose_width(int run)
{
#ifdef __x86_64__
	xp_wide_words = run && __builtin_cpu_supports("avx2") ? &xp_avx2_words : NULL;
#else
	(void)run;
#endif
}

START_TEST(fills_exactly_its_words)
{
	choose_width(_i);
	for (size_t count = 0; count < COUNT - 1; count++) {
		uint64_t words[COUNT] = { 0 };
		size_t wrong = 0;

		xp_fill_words(words + 1, count, 7);
		for (size_t i = 0; i < COUNT; i++)
			wrong += words[i] != (i && i <= count ? 7 : 0);
		ck_assert_uint_eq(wrong, 0);
	}
}
END_TEST

START_TEST(finds_the_last_word_above_the_bar)
{
	uint64_t words[COUNT];

	choose_width(_i);
	for (size_t i = 0; i < COUNT; i++)
		words[i] = i & 1 ? BAR : (uint64_t)i << 48 | UINT32_MAX;
	ck_assert_ptr_eq(xp_last_above(words, words + COUNT, BAR), words);

	for (size_t i = 0; i < COUNT; i++) {
		words[i] = BAR + 1;
		ck_assert_ptr_eq(xp_last_above(words, words + COUNT, BAR), words + i + 1);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, fills_exactly_its_words, 0, 2);
	tcase_add_loop_test(tests, finds_the_last_word_above_the_bar, 0, 2);
}
