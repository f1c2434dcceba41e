#include "cli/support/yaml_scalar.h"

#include "cli/support/escape.h"
#include "cli/support/memory.h"

#include <ctype.h>
#include <regex.h>
#include <stdbool.h>
#include <string.h>

enum quoting {
	BARE,
	SINGLE,
	DOUBLE
};

/* Would a reader take it for a null, a boolean or a number? */
static bool has_another_type(const char *text)
{
	static const char pattern[] =
		"^(null|Null|NULL|true|True|TRUE|false|False|FALSE|\\.(nan|NaN|NAN|inf|Inf|INF)|"
		"0o[0-7]+|0x[0-9a-fA-F]+|(\\.[0-9]+|[0-9]+(\\.[0-9]*)?)([eE]-?[0-9]+)?)$";
	static regex_t expression;
	static bool is_compiled;

	if (!strchr("nNtTfF.0123456789", *text))
		return false;
	if (!is_compiled)
		is_compiled = !regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB);
	return !is_compiled || !regexec(&expression, text, 0, NULL, 0);
}

static enum quoting choose_quoting(const char *text)
{
	size_t length = strlen(text);
	bool is_plain = length && !strchr(" \t-,", text[0]) && !strchr(" \t", text[length - 1]);

	for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
		if (*at >= 0x7f || (*at < ' ' && *at != '\t'))
			return DOUBLE;
		is_plain = is_plain && (isalnum(*at) || strchr("_-^., \t", *at));
	}
	return is_plain && !has_another_type(text) ? BARE : SINGLE;
}

static char escape_letter(uint32_t code)
{
	static const struct {
		uint32_t code;
		char letter;
	} letters[] = { { '\\', '\\' },	 { '"', '"' },	 { '\a', 'a' }, { '\b', 'b' },
			{ '\t', 't' },	 { '\n', 'n' },	 { '\v', 'v' }, { '\f', 'f' },
			{ '\r', 'r' },	 { 0x1b, 'e' },	 { 0x85, 'N' }, { 0xa0, '_' },
			{ 0x2028, 'L' }, { 0x2029, 'P' } };

	for (size_t i = 0; i < XP_COUNT_OF(letters); i++) {
		if (letters[i].code == code)
			return letters[i].letter;
	}
	return 0;
}

static void put_double_quoted(FILE *out, const uint8_t *at, size_t size)
{
	putc('"', out);
	while (size) {
		uint32_t code;
		size_t length = xp_utf8_decode(at, size, &code);

		if (code == XP_NOT_UTF8) { /* LLVM gives up the rest */
			fputs("\xef\xbf\xbd", out);
			break;
		}
		if (escape_letter(code))
			fprintf(out, "\\%c", escape_letter(code));
		else if (code < ' ' || (code >= 0x80 && code < 0xa0))
			fprintf(out, "\\x%02X", code);
		else if ((code >= 0x200b && code <= 0x200f) || (code >= 0x202a && code <= 0x202e) ||
			 (code >= 0x2060 && code <= 0x206f))
			fprintf(out, "\\u%04X", code);
		else
			fwrite(at, 1, length, out);
		at += length;
		size -= length;
	}
	putc('"', out);
}

void xp_put_yaml(FILE *out, const char *text)
{
	switch (choose_quoting(text)) {
	case BARE:
		fputs(text, out);
		break;
	case SINGLE:
		putc('\'', out);
		for (; *text; text++) {
			if (*text == '\'')
				putc('\'', out);
			putc(*text, out);
		}
		putc('\'', out);
		break;
	case DOUBLE:
		put_double_quoted(out, (const uint8_t *)text, strlen(text));
		break;
	}
}
