#include "logfmt/llvm/yaml_parser.h"

#include "logfmt/io.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* libyaml takes time quadratic in the nesting, and LLVM's files need four levels. */
#define NESTING_MAX 32

bool xp_yaml_has_key(const uint8_t *text, size_t size, const char *key)
{
	size_t matched = 0;

	for (size_t i = 0; i < size; i++) {
		int letter = tolower(text[i]);

		/* Half of UTF-16 is zeros, but no text has more than two in a row. */
		if (!letter && i >= 2 && !text[i - 1] && !text[i - 2])
			return false;
		if (!letter || (!key[matched] && strchr("'\" ", letter)))
			continue;
		if (!key[matched] && letter == ':')
			return true;
		matched = letter == key[matched] ? matched + 1 : letter == key[0];
	}
	return false;
}

static int read_input(void *context, unsigned char *buffer, size_t size, size_t *size_read)
{
	struct xp_yaml *yaml = context;
	ssize_t got = xp_read_at(yaml->fd, buffer, size, yaml->read_offset);

	if (got == -ESPIPE)
		got = read(yaml->fd, buffer, size);
	if (got < 0)
		return 0;
	*size_read = (size_t)got;
	yaml->read_offset += *size_read;
	return 1;
}

static void fail_at(struct xp_yaml *yaml, yaml_mark_t mark, const char *cause)
{
	if (yaml->failed)
		return;
	yaml->failed = true;
	yaml->fault_offset = mark.index;
	snprintf(yaml->fault, sizeof(yaml->fault), "line %zu, column %zu: %s", mark.line + 1,
		 mark.column + 1, cause);
}

void xp_yaml_fail(struct xp_yaml *yaml, const char *format, ...)
{
	char cause[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	fail_at(yaml, yaml->event.start_mark, cause);
}

void xp_yaml_open(struct xp_yaml *yaml, int fd)
{
	*yaml = (struct xp_yaml){ .fd = fd };
	if (yaml_parser_initialize(&yaml->parser))
		yaml_parser_set_input(&yaml->parser, read_input, yaml);
	else
		xp_yaml_fail(yaml, "out of memory");
}

void xp_yaml_close(struct xp_yaml *yaml)
{
	yaml_event_delete(&yaml->event);
	yaml_parser_delete(&yaml->parser);
}

/* libyaml does not say which character it stumbled on, and these two are common slips. */
static const char *explain(const yaml_parser_t *parser)
{
	bool is_scanning = parser->error == YAML_SCANNER_ERROR && parser->unread;

	if (is_scanning && *parser->buffer.pointer == '\t')
		return "a tab, where YAML wants spaces";
	if (is_scanning && *parser->buffer.pointer == '`')
		return "a backquote, as of a Markdown fence, is not YAML";
	return parser->problem ? parser->problem : "out of memory";
}

static bool step(struct xp_yaml *yaml)
{
	const yaml_parser_t *parser = &yaml->parser;

	if (yaml->failed)
		return false;
	yaml_event_delete(&yaml->event);
	if (yaml_parser_parse(&yaml->parser, &yaml->event))
		return yaml->event.type != YAML_NO_EVENT;
	if (parser->error != YAML_READER_ERROR) {
		fail_at(yaml, parser->problem_mark, explain(parser));
		return false;
	}
	yaml->failed = true;
	yaml->fault_offset = parser->problem_offset;
	snprintf(yaml->fault, sizeof(yaml->fault), "%s", parser->problem);
	return false;
}

static bool is_null(const yaml_event_t *event)
{
	if (event->type != YAML_SCALAR_EVENT || event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return false;

	const char *text = (const char *)event->data.scalar.value;

	return !*text || !strcmp(text, "~") || !strcasecmp(text, "null");
}

bool xp_yaml_next_document(struct xp_yaml *yaml)
{
	while (step(yaml))
		if (yaml->event.type == YAML_DOCUMENT_START_EVENT && step(yaml) &&
		    !is_null(&yaml->event))
			return true;
	return false;
}

static bool is_collection(struct xp_yaml *yaml, yaml_event_type_t start, const char *what)
{
	if (yaml->event.type != start && !is_null(&yaml->event))
		xp_yaml_fail(yaml, "%s must be a %s", what,
			     start == YAML_MAPPING_START_EVENT ? "mapping" : "list");
	return !yaml->failed && yaml->event.type == start;
}

bool xp_yaml_is_mapping(struct xp_yaml *yaml, const char *what)
{
	return is_collection(yaml, YAML_MAPPING_START_EVENT, what);
}

bool xp_yaml_is_sequence(struct xp_yaml *yaml, const char *what)
{
	return is_collection(yaml, YAML_SEQUENCE_START_EVENT, what);
}

bool xp_yaml_next_key(struct xp_yaml *yaml)
{
	if (!step(yaml) || yaml->event.type == YAML_MAPPING_END_EVENT)
		return false;
	if (yaml->event.type != YAML_SCALAR_EVENT) {
		xp_yaml_fail(yaml, "a key must be plain text");
		return false;
	}

	const uint8_t *key = yaml->event.data.scalar.value;
	size_t length = 0;

	for (; key[length] && length + 1 < sizeof(yaml->key); length++)
		yaml->key[length] = (char)tolower(key[length]);
	yaml->key[length] = '\0';
	return step(yaml);
}

bool xp_yaml_next_item(struct xp_yaml *yaml)
{
	return step(yaml) && yaml->event.type != YAML_SEQUENCE_END_EVENT;
}

bool xp_yaml_key_is(const struct xp_yaml *yaml, const char *key)
{
	return !strcmp(yaml->key, key);
}

const char *xp_yaml_text(struct xp_yaml *yaml, size_t *size)
{
	if (yaml->event.type != YAML_SCALAR_EVENT)
		xp_yaml_fail(yaml, "'%s' must be a single value", yaml->key);
	if (size)
		*size = yaml->failed ? 0 : yaml->event.data.scalar.length;
	return yaml->failed ? "" : (const char *)yaml->event.data.scalar.value;
}

uint64_t xp_yaml_number(struct xp_yaml *yaml, uint64_t max)
{
	const char *text = xp_yaml_text(yaml, NULL);
	const char *digits = text + (*text == '-' || *text == '+');
	bool is_hex = digits[0] == '0' && tolower((uint8_t)digits[1]) == 'x';
	char *end;

	errno = 0;

	uint64_t value = strtoull(digits, &end, is_hex ? 16 : 10);

	if (strstr(text, "\xc2\xa0"))
		xp_yaml_fail(yaml, "'%s' has a no-break space (U+00A0) in its number", yaml->key);
	else if (!isdigit((uint8_t)*digits) || *end)
		xp_yaml_fail(yaml, "'%s' must be a whole number, not '%.40s'", yaml->key, text);
	else if (errno || value > max)
		xp_yaml_fail(yaml, "'%s' is out of range: %.40s", yaml->key, text);
	if (yaml->failed)
		return 0;
	return *text == '-' ? -value & max : value;
}

void xp_yaml_skip(struct xp_yaml *yaml)
{
	unsigned depth = 0;

	do {
		yaml_event_type_t type = yaml->event.type;

		if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT)
			depth++;
		else if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT)
			depth--;
		if (depth > NESTING_MAX)
			xp_yaml_fail(yaml, "nested deeper than the limit of %d", NESTING_MAX);
	} while (depth && step(yaml));
}
