#include "preload/options/units.h"

#include "preload/support/text.h"

#define KIB	1024ull
#define SECOND	1000000000ull
#define PERCENT 10000ull
/* Digits of a fraction past this are below the smallest step of every unit. */
#define FRACTION_DIGITS 15

/* Tables go from the smallest unit up, and end with a factor of 0. */
struct unit {
	uint64_t factor;
	const char *names[6];
};

static const struct unit sizes[] = {
	{ 1, { "", "b", "byte", "bytes" } },	   { KIB, { "K", "kb", "ki", "kib" } },
	{ KIB << 10, { "M", "mb", "mi", "mib" } }, { KIB << 20, { "G", "gb", "gi", "gib" } },
	{ KIB << 30, { "T", "tb", "ti", "tib" } }, { 0 },
};

static const struct unit times[] = {
	{ 1, { "ns", "nsec" } },
	{ 1000, { "us", "usec", "\u00b5s", "\u03bcs" } },
	{ 1000000, { "ms", "msec" } },
	{ SECOND, { "s", "sec", "secs", "second", "seconds" } },
	{ 60 * SECOND, { "min", "m", "mins", "minute", "minutes" } },
	{ 3600 * SECOND, { "h", "hr", "hour", "hours" } },
	{ 0 },
};

static const struct unit percentages[] = { { PERCENT, { "%", "" } }, { 0 } };

struct number {
	struct xp_span whole;
	struct xp_span fraction;
	struct xp_span unit;
};

static struct xp_span take_digits(struct xp_span *text)
{
	const char *start = text->start;

	while (text->start < text->end && xp_is_digit(*text->start))
		text->start++;
	return (struct xp_span){ start, text->start };
}

static bool split(struct xp_span text, struct number *number)
{
	text = xp_span_trim(text);
	text.start += xp_span_starts_with(text, "+");
	number->whole = take_digits(&text);
	text.start += xp_span_starts_with(text, ".");
	number->fraction = take_digits(&text);
	number->unit = xp_span_trim(text);
	return xp_span_length(number->whole) || xp_span_length(number->fraction);
}

/* In integers, so that "0.1s" is exact and the host's floating-point flags stay as they are. */
static bool scale(const struct number *number, uint64_t factor, uint64_t *out)
{
	size_t digits = xp_span_length(number->fraction);
	uint64_t whole = 0;
	uint64_t part = 0;

	for (const char *at = number->whole.start; at < number->whole.end; at++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *at - '0', &whole))
			return false;
	for (size_t i = digits < FRACTION_DIGITS ? digits : FRACTION_DIGITS; i--;)
		part = (part + (uint64_t)(number->fraction.start[i] - '0') * factor) / 10;
	if (__builtin_mul_overflow(whole, factor, &whole) ||
	    __builtin_add_overflow(whole, part, &whole))
		return false;
	*out = whole;
	return true;
}

static bool apply_unit(const struct number *number, const struct unit *unit, uint64_t *out)
{
	for (; unit->factor; unit++)
		for (const char *const *name = unit->names; *name; name++)
			if (xp_span_is_keyword(number->unit, *name))
				return scale(number, unit->factor, out);
	return false;
}

bool xp_parse_size(struct xp_span text, uint64_t *bytes)
{
	struct number number;

	if (!split(text, &number))
		return false;
	if (xp_span_length(number.fraction) && !xp_span_length(number.unit))
		return false;
	return apply_unit(&number, sizes, bytes);
}

bool xp_parse_time(struct xp_span text, uint64_t *ns)
{
	struct number number;

	if (xp_span_is_keyword(xp_span_trim(text), "0")) {
		*ns = 0;
		return true;
	}
	return split(text, &number) && apply_unit(&number, times, ns);
}

bool xp_parse_percent(struct xp_span text, uint64_t *ppm)
{
	struct number number;
	uint64_t value;

	if (!split(text, &number) || !apply_unit(&number, percentages, &value))
		return false;
	if (!xp_span_length(number.unit) && value && value < PERCENT)
		return false;
	*ppm = value;
	return true;
}

static const char *spell(char *out, uint64_t value, const struct unit *unit)
{
	while (value && unit[1].factor && value % unit[1].factor == 0)
		unit++;
	xp_format(out, XP_QUANTITY_MAX, "%llu%s", (unsigned long long)(value / unit->factor),
		  value ? unit->names[0] : "");
	return out;
}

const char *xp_spell_size(char out[XP_QUANTITY_MAX], uint64_t bytes)
{
	return spell(out, bytes, sizes);
}

const char *xp_spell_time(char out[XP_QUANTITY_MAX], uint64_t ns)
{
	return spell(out, ns, times);
}
