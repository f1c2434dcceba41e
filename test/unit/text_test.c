#include "preload/support/text.h"
#include "test/unit/suite.h"

#include <limits.h>

START_TEST(formats_like_snprintf)
{
	char text[96];

	xp_format(text, sizeof(text), "%s %.*s %c %d %u %zu %llx %lld 5%%", "a", 2, "bcd", 'e', -7,
		  8u, (size_t)9, 0xabcdef012345ull, LLONG_MIN);
	ck_assert_str_eq(text, "a bc e -7 8 9 abcdef012345 -9223372036854775808 5%");
}
END_TEST

START_TEST(cuts_and_returns_the_whole_length)
{
	char text[4];

	ck_assert_uint_eq(xp_format(text, sizeof(text), "%s", "abcdef"), 6);
	ck_assert_str_eq(text, "abc");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, formats_like_snprintf);
	tcase_add_test(tests, cuts_and_returns_the_whole_length);
}
