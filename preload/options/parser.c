#include "preload/options/parser.h"

#include "patcher/sys.h"
#include "preload/options/lexer.h"
#include "preload/options/suggest.h"
#include "preload/options/value.h"
#include "preload/support/text.h"

#include <errno.h>

#define LINE_SIZE	 768
#define SHOWN_MAX	 200
#define NESTING_MAX	 8
#define INCLUDES_MAX	 64
#define INCLUDE_SIZE_MAX ((size_t)1 << 20)

/* The text being read: the variable, a group in quotes, or an included file. */
struct source {
	struct xp_span rest;
	const char *name;
	struct included_file *file; /* to free at its end */
};

struct included_file {
	char path[PATH_MAX];
	char text[INCLUDE_SIZE_MAX + 2];
};

struct parser {
	struct xp_options *options;
	const struct xp_option_table *table;
	xp_options_say *say;
	void *context;
	struct source sources[NESTING_MAX];
	unsigned depth;
	unsigned includes;
};

#define CURRENT(parser) (&(parser)->sources[(parser)->depth - 1])
#define COMPLAIN(parser, format, ...)                                                              \
	xp_options_tell((parser)->say, (parser)->context, "%.*s: " format, SHOWN_MAX,              \
			CURRENT(parser)->name, __VA_ARGS__)
/* The arguments for "%.*s%s". */
#define SHOWN(span)                                                                                \
	xp_span_length(span) > SHOWN_MAX ? SHOWN_MAX : (int)xp_span_length(span), (span).start,    \
		xp_span_length(span) > SHOWN_MAX ? "..." : ""

bool xp_options_tell(xp_options_say *say, void *context, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	xp_vformat(line, sizeof(line), format, arguments);
	va_end(arguments);
	for (char *at = line; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			*at = '?';
	say(context, line);
	return false;
}

static bool refuse_value(struct parser *parser, const struct xp_option *option,
			 struct xp_span value, const char *problem)
{
	return COMPLAIN(parser, "bad value in %s=%.*s%s: %s", option->name, SHOWN(value), problem);
}

static bool push(struct parser *parser, struct source source)
{
	if (parser->depth == NESTING_MAX)
		return COMPLAIN(parser, "include= and quotes nest past the limit of %d levels",
				NESTING_MAX);
	parser->sources[parser->depth++] = source;
	return true;
}

static void pop(struct parser *parser)
{
	if (CURRENT(parser)->file)
		xp_pages_free(CURRENT(parser)->file, sizeof(struct included_file));
	parser->depth--;
}

static bool expand_path(char path[PATH_MAX], struct xp_span pattern)
{
	size_t length = 0;

	path[0] = '\0';
	while (pattern.start < pattern.end && length < PATH_MAX) {
		char *out = path + length;
		size_t room = PATH_MAX - length;

		if (xp_span_starts_with(pattern, "%b")) {
			length += xp_format(out, room, "%s", program_invocation_short_name);
			pattern.start += 2;
		} else if (xp_span_starts_with(pattern, "%p")) {
			length += xp_format(out, room, "%ld", XP_SYSCALL(SYS_getpid));
			pattern.start += 2;
		} else {
			length += xp_format(out, room, "%c", *pattern.start++);
		}
	}
	return length < PATH_MAX;
}

/* Return: NULL, with an empty text for an optional file that is missing, or the problem. */
static const char *read_file(struct included_file *file, struct xp_span pattern, bool optional)
{
	long length = -ENAMETOOLONG;

	if (expand_path(file->path, pattern))
		length = xp_sys_read_file(file->path, file->text, sizeof(file->text));
	if (optional && (length == -ENOENT || length == -ENOTDIR))
		return NULL;
	if (length < 0)
		return strerrordesc_np((int)-length);
	if ((size_t)length > INCLUDE_SIZE_MAX)
		return "the file is larger than the limit of 1M";
	if (strlen(file->text) != (size_t)length)
		return "the file is not text in UTF-8";
	return NULL;
}

static bool include(struct parser *parser, const struct xp_option *option, struct xp_span pattern)
{
	if (!xp_span_length(pattern))
		return true;
	if (++parser->includes > INCLUDES_MAX)
		return COMPLAIN(parser, "include= reads more than the limit of %d files",
				INCLUDES_MAX);

	struct included_file *file = xp_pages_alloc(sizeof(*file));

	if (!file)
		return refuse_value(parser, option, pattern, "out of memory");

	const char *problem = read_file(file, pattern, option->type == XP_OPTION_INCLUDE_IF_EXISTS);

	if (problem)
		refuse_value(parser, option, pattern, problem);
	else if (push(parser, (struct source){ xp_span_of(file->text), file->path, file }))
		return true;
	xp_pages_free(file, sizeof(*file));
	return false;
}

static const struct xp_option_table *table_with(struct xp_span name)
{
	for (size_t i = 0; i < XP_OPTION_TABLES; i++)
		if (xp_option_find(&xp_option_tables[i], name))
			return &xp_option_tables[i];
	return NULL;
}

static void warn_unknown(struct parser *parser, struct xp_span name)
{
	const struct xp_option_table *home = table_with(name);
	struct xp_suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < parser->table->count; i++)
		xp_suggest_offer(&suggestion, parser->table->options[i].name);
	if (home)
		COMPLAIN(parser, "unknown option '%.*s%s' ignored; it belongs in %s", SHOWN(name),
			 home->variable);
	else if (suggestion.best)
		COMPLAIN(parser, "unknown option '%.*s%s' ignored; did you mean '%s'?", SHOWN(name),
			 suggestion.best);
	else
		COMPLAIN(parser, "unknown option '%.*s%s' ignored; help=1 lists the options",
			 SHOWN(name));
}

static enum xp_value_reach reach_of(const struct xp_option *option)
{
	if (!option)
		return XP_REACH_LIST;
	switch (option->type) {
	case XP_OPTION_SIZE:
	case XP_OPTION_TIME:
	case XP_OPTION_PERCENT:
		return XP_REACH_QUANTITY;
	case XP_OPTION_GLOBS:
	case XP_OPTION_TRIGGER:
		return XP_REACH_LIST;
	default:
		return XP_REACH_WORD;
	}
}

static bool take_value(struct parser *parser, const struct xp_option *option, struct xp_span name,
		       struct xp_span *value)
{
	return xp_lex_value(&CURRENT(parser)->rest, reach_of(option), value) ||
	       COMPLAIN(parser, "the quote in %.*s%s=%.*s%s is never closed", SHOWN(name),
			SHOWN(*value));
}

static bool take_more_globs(struct parser *parser, const struct xp_option *option)
{
	char *list = (char *)parser->options + option->room;
	size_t length = strlen(list);
	struct xp_span more;

	while (xp_lex_list_continues(&CURRENT(parser)->rest)) {
		if (!take_value(parser, option, xp_span_of(option->name), &more))
			return false;
		length += xp_format(list + length, option->size - length, ",%.*s",
				    XP_SPAN_ARGS(more));
		if (length >= option->size)
			return COMPLAIN(parser, "%s= is longer than the limit of %u bytes",
					option->name, option->size - 1);
	}
	return true;
}

static const struct xp_option *find_option(const struct parser *parser, struct xp_span name)
{
	const struct xp_option *option = xp_option_find(parser->table, name);

	/* In LLVM every variable can include a file. */
	if (!option && xp_span_find_keyword(name, "include include_if_exists", ' ') >= 0)
		return xp_option_find(XP_MAIN_OPTIONS, name);
	return option;
}

static bool apply(struct parser *parser, struct xp_span name)
{
	const struct xp_option *option = find_option(parser, name);
	char problem[XP_OPTION_PROBLEM_MAX];
	struct xp_span value;

	if (!take_value(parser, option, name, &value))
		return false;
	if (!option) {
		if (!xp_option_is_sanitizer_flag(name))
			warn_unknown(parser, name);
		return true;
	}
	if (option->type == XP_OPTION_INCLUDE || option->type == XP_OPTION_INCLUDE_IF_EXISTS)
		return include(parser, option, value);
	if (!xp_option_set(parser->options, option, value, problem))
		return refuse_value(parser, option, value, problem);
	if (parser->table == XP_MAIN_OPTIONS)
		parser->options->given |= UINT64_C(1) << (option - parser->table->options);
	return option->type != XP_OPTION_GLOBS || take_more_globs(parser, option);
}

static bool refuse_stray(struct parser *parser, struct xp_span word)
{
	const struct xp_option *option = find_option(parser, word);

	if (option)
		return COMPLAIN(parser, "'%s' needs a value, as in %s=%s", option->name,
				option->name,
				option->type == XP_OPTION_BOOL ? "1" : option->value_name);
	return COMPLAIN(parser,
			"expected name=value, not '%.*s%s' (a value with spaces needs quotes)",
			SHOWN(word));
}

static bool step(struct parser *parser)
{
	struct xp_span token;

	switch (xp_lex_item(&CURRENT(parser)->rest, &token)) {
	case XP_TOKEN_NAME:
		return apply(parser, token);
	case XP_TOKEN_GROUP:
		return push(parser, (struct source){ token, CURRENT(parser)->name, NULL });
	case XP_TOKEN_STRAY:
		return refuse_stray(parser, token);
	case XP_TOKEN_END:
		pop(parser);
	}
	return true;
}

bool xp_options_parse_table(struct xp_options *options, const struct xp_option_table *table,
			    const char *text, xp_options_say *say, void *context)
{
	struct parser parser = {
		.options = options, .table = table, .say = say, .context = context
	};
	bool good = push(&parser,
			 (struct source){ xp_span_of(text ? text : ""), table->variable, NULL });

	while (good && parser.depth)
		good = step(&parser);
	while (parser.depth)
		pop(&parser);
	return good;
}
