#include "preload/options/lexer.h"

/* Word processors and chat programs curl the quotes of a pasted command. */
static const struct quote {
	char open[4];
	char close[4];
} quotes[] = { { "'", "'" }, { "\"", "\"" }, { "\u2018", "\u2019" }, { "\u201c", "\u201d" } };

/* A no-break space, a byte-order mark, and a shell's line continuation that quotes kept. */
static const char long_blanks[][4] = { "\u00a0", "\ufeff", "\\\n", "\\\r" };

static bool is_empty(struct xp_span text)
{
	return text.start == text.end;
}

static bool skip_blank(struct xp_span *text)
{
	if (is_empty(*text))
		return false;
	if (xp_is_space(*text->start)) {
		text->start++;
		return true;
	}
	for (size_t i = 0; i < sizeof(long_blanks) / sizeof(long_blanks[0]); i++) {
		if (xp_span_starts_with(*text, long_blanks[i])) {
			text->start += strlen(long_blanks[i]);
			return true;
		}
	}
	return false;
}

static bool skip_blanks(struct xp_span *text)
{
	bool skipped = false;

	while (skip_blank(text))
		skipped = true;
	return skipped;
}

static bool skip_char(struct xp_span *text, char c)
{
	if (is_empty(*text) || *text->start != c)
		return false;
	text->start++;
	return true;
}

/* A comment starts only where a word could: "{lambda()#1}" has none. Return: was there a blank? */
static bool skip_separators(struct xp_span *text, bool at_word_start)
{
	bool blank = false;

	for (;;) {
		if (skip_blank(text)) {
			blank = at_word_start = true;
		} else if (at_word_start && skip_char(text, '#')) {
			while (!is_empty(*text) && *text->start != '\n' && *text->start != '\r')
				text->start++;
		} else if (skip_char(text, ',') || skip_char(text, ':')) {
			at_word_start = false;
		} else {
			return blank;
		}
	}
}

static const struct quote *opening_quote(struct xp_span text)
{
	for (size_t i = 0; i < sizeof(quotes) / sizeof(quotes[0]); i++)
		if (xp_span_starts_with(text, quotes[i].open))
			return &quotes[i];
	return NULL;
}

static bool take_quoted(struct xp_span *text, struct xp_span *inside)
{
	const struct quote *quote = opening_quote(*text);

	if (!quote)
		return false;

	const char *start = text->start + strlen(quote->open);
	const char *end =
		memmem(start, (size_t)(text->end - start), quote->close, strlen(quote->close));

	if (!end)
		return false;
	*inside = (struct xp_span){ start, end };
	text->start = end + strlen(quote->close);
	return true;
}

static bool take_name(struct xp_span *text, struct xp_span *name)
{
	struct xp_span rest = *text;
	const struct quote *quote = opening_quote(rest);

	if (quote)
		rest.start += strlen(quote->open);
	name->start = rest.start;
	while (!is_empty(rest) && (xp_is_word(*rest.start) || *rest.start == '-'))
		rest.start++;
	name->end = rest.start;
	if (quote) {
		if (!xp_span_starts_with(rest, quote->close))
			return false;
		rest.start += strlen(quote->close);
	}
	skip_blanks(&rest);
	if (is_empty(*name) || !skip_char(&rest, '=') || xp_span_is_keyword(*name, "operator"))
		return false;
	*text = rest;
	return true;
}

static bool starts_item(struct xp_span text)
{
	const struct quote *quote = opening_quote(text);
	struct xp_span name;

	if (is_empty(text) || take_name(&text, &name))
		return true;
	if (!quote)
		return false;
	text.start += strlen(quote->open);
	skip_blanks(&text);
	return take_name(&text, &name);
}

enum xp_option_token xp_lex_item(struct xp_span *text, struct xp_span *token)
{
	skip_separators(text, true);
	if (is_empty(*text))
		return XP_TOKEN_END;
	if (take_name(text, token))
		return XP_TOKEN_NAME;
	if (take_quoted(text, token))
		return XP_TOKEN_GROUP;
	token->start = text->start;
	while (!is_empty(*text) && !xp_is_space(*text->start))
		text->start++;
	token->end = text->start;
	return XP_TOKEN_STRAY;
}

static bool reaches_over_blank(enum xp_value_reach reach, struct xp_span value, struct xp_span gap)
{
	if (reach == XP_REACH_LIST)
		return !memchr(gap.start, '#', xp_span_length(gap)) && *gap.start != '\\';
	return reach == XP_REACH_QUANTITY && !is_empty(value) && xp_is_digit(value.end[-1]) &&
	       is_empty(xp_span_trim(gap));
}

static struct xp_span take_unquoted(struct xp_span *text, enum xp_value_reach reach)
{
	struct xp_span value = { text->start, text->start };

	while (!is_empty(*text)) {
		struct xp_span after = *text;
		bool blank = skip_separators(&after, false);
		struct xp_span gap = { text->start, after.start };

		if (is_empty(gap))
			after.start++;
		else if (starts_item(after) || (blank && !reaches_over_blank(reach, value, gap)) ||
			 (reach == XP_REACH_LIST && opening_quote(after)))
			break;
		value.end = text->start = after.start;
	}
	return value;
}

bool xp_lex_value(struct xp_span *text, enum xp_value_reach reach, struct xp_span *value)
{
	struct xp_span after = *text;
	struct xp_span next;

	/* "a= b=1" leaves a empty, as in LLVM, while "a = 1" sets it. */
	if (skip_blanks(&after)) {
		next = after;
		skip_separators(&next, true);
		if (!opening_quote(after) && starts_item(next)) {
			*value = (struct xp_span){ text->start, text->start };
			return true;
		}
		*text = after;
	}
	if (opening_quote(*text)) {
		*value = *text;
		return take_quoted(text, value);
	}
	*value = take_unquoted(text, reach);
	return true;
}

bool xp_lex_list_continues(struct xp_span *text)
{
	skip_separators(text, false);
	return !starts_item(*text);
}
