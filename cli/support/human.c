#include "cli/support/human.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static struct xp_human time_with_sign(const char *sign, double value)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct xp_human human;
	int unit = 0, decimals;

	for (; unit < 3 && value >= 999.5; unit++)
		value /= 1000;
	decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	snprintf(human.text, sizeof(human.text), "%s%.*f %s", sign, decimals, value, units[unit]);
	return human;
}

struct xp_human xp_human_time(uint64_t ns)
{
	return time_with_sign("", (double)ns);
}

struct xp_human xp_human_time_change(double ns)
{
	return time_with_sign(ns <= -0.5 ? "-" : ns >= 0.5 ? "+" : "", fabs(ns));
}

struct xp_human xp_human_instant(uint64_t ns)
{
	struct xp_human human;

	snprintf(human.text, sizeof(human.text), "%" PRIu64 ".%09" PRIu64 "s", ns / 1000000000,
		 ns % 1000000000);
	return human;
}

struct xp_human xp_human_count(uint64_t count)
{
	struct xp_human human = { "" };
	char digits[24], *out = human.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return human;
}

struct xp_human xp_human_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct xp_human human;
	double value = (double)bytes;
	int unit = 0;

	for (; unit < 4 && value >= 1024; unit++)
		value /= 1024;
	snprintf(human.text, sizeof(human.text), "%.*f %s", unit ? 1 : 0, value, units[unit]);
	return human;
}

struct xp_human xp_human_percent(double ratio)
{
	struct xp_human human;

	snprintf(human.text, sizeof(human.text), "%.*f%%", fabs(ratio) < 10 ? 1 : 0, ratio * 100);
	return human;
}
