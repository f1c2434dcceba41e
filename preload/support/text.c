#include "preload/support/text.h"

#include <stdbool.h>
#include <stdint.h>

struct output {
	char *text;
	size_t size;
	size_t length;
};

static void put(struct output *out, char c)
{
	if (out->length + 1 < out->size)
		out->text[out->length] = c;
	out->length++;
}

static void put_string(struct output *out, const char *string, size_t limit)
{
	for (size_t i = 0; i < limit && string[i]; i++)
		put(out, string[i]);
}

static void put_number(struct output *out, unsigned long long number, unsigned base)
{
	char digits[20];
	unsigned count = 0;

	do {
		digits[count++] = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);

	while (count)
		put(out, digits[--count]);
}

static void put_signed(struct output *out, long long number)
{
	if (number < 0)
		put(out, '-');
	put_number(out, number < 0 ? -(unsigned long long)number : (unsigned long long)number, 10);
}

size_t xp_vformat(char *text, size_t size, const char *format, va_list arguments)
{
	struct output out = { text, size, 0 };

	for (const char *at = format; *at; at++) {
		size_t limit = SIZE_MAX;
		unsigned longs = 0;

		if (*at != '%') {
			put(&out, *at);
			continue;
		}
		if (*++at == '.') {
			limit = (size_t)va_arg(arguments, int);
			at += 2;
		}
		for (; *at == 'l' || *at == 'z'; at++)
			longs++;

		bool wide = longs == 2 || (longs == 1 && sizeof(long) == sizeof(long long));

		if (*at == 's')
			put_string(&out, va_arg(arguments, const char *), limit);
		else if (*at == 'c')
			put(&out, (char)va_arg(arguments, int));
		else if (*at == 'd')
			put_signed(&out,
				   wide ? va_arg(arguments, long long) : va_arg(arguments, int));
		else if (*at == 'u' || *at == 'x')
			put_number(&out,
				   wide ? va_arg(arguments, unsigned long long)
					: va_arg(arguments, unsigned),
				   *at == 'u' ? 10 : 16);
		else
			put(&out, '%');
	}
	if (size)
		text[out.length < size ? out.length : size - 1] = '\0';
	return out.length;
}

size_t xp_format(char *out, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t length = xp_vformat(out, size, format, arguments);
	va_end(arguments);
	return length;
}
