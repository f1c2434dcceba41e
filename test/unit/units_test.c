#include "preload/options/units.h"
#include "test/unit/suite.h"

#define REFUSED UINT64_MAX

static uint64_t parsed(bool (*parse)(struct xp_span, uint64_t *), const char *text)
{
	uint64_t value = REFUSED;
	bool good = parse(xp_span_of(text), &value);

	ck_assert_int_eq(good, value != REFUSED);
	return value;
}

START_TEST(reads_sizes)
{
	ck_assert_uint_eq(parsed(xp_parse_size, "4096"), 4096);
	ck_assert_uint_eq(parsed(xp_parse_size, "64M"), 64 << 20);
	ck_assert_uint_eq(parsed(xp_parse_size, " 1.5 GiB "), 3u << 29);
	ck_assert_uint_eq(parsed(xp_parse_size, ".5kb"), 512);
	ck_assert_uint_eq(parsed(xp_parse_size, "2T"), UINT64_C(2) << 40);
}
END_TEST

START_TEST(reads_times_exactly)
{
	ck_assert_uint_eq(parsed(xp_parse_time, "0"), 0);
	ck_assert_uint_eq(parsed(xp_parse_time, "5\u00b5s"), 5000);
	ck_assert_uint_eq(parsed(xp_parse_time, "1.5MS"), 1500000);
	ck_assert_uint_eq(parsed(xp_parse_time, "0.123456789s"), 123456789);
	ck_assert_uint_eq(parsed(xp_parse_time, "2 min"), UINT64_C(120000000000));
}
END_TEST

START_TEST(reads_percentages)
{
	ck_assert_uint_eq(parsed(xp_parse_percent, "5%"), 50000);
	ck_assert_uint_eq(parsed(xp_parse_percent, "0.25 %"), 2500);
	ck_assert_uint_eq(parsed(xp_parse_percent, "10"), 100000);
}
END_TEST

START_TEST(refuses_nonsense_overflow_and_ambiguity)
{
	static const char *const sizes[] = {
		"",	    "M",   ".",	   "-1",    "1,5M",
		"1.024",    "1e6", "0x10", "5 M B", "18446744073709551616",
		"16777216T"
	};

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
		ck_assert_msg(parsed(xp_parse_size, sizes[i]) == REFUSED, "%s", sizes[i]);
	ck_assert_uint_eq(parsed(xp_parse_time, "100"), REFUSED);
	ck_assert_uint_eq(parsed(xp_parse_percent, "0.05"), REFUSED);
}
END_TEST

START_TEST(spells_exactly)
{
	char text[XP_QUANTITY_MAX];

	ck_assert_str_eq(xp_spell_size(text, 3 << 19), "1536K");
	ck_assert_str_eq(xp_spell_size(text, 1000), "1000");
	ck_assert_str_eq(xp_spell_time(text, 2000000), "2ms");
	ck_assert_str_eq(xp_spell_time(text, 0), "0");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, reads_sizes);
	tcase_add_test(tests, reads_times_exactly);
	tcase_add_test(tests, reads_percentages);
	tcase_add_test(tests, refuses_nonsense_overflow_and_ambiguity);
	tcase_add_test(tests, spells_exactly);
}
