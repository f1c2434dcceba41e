#include "patcher/mappings.h"

#include "patcher/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

/* The kernel formats only as many lines as are asked for, and we often need just the first. */
#define READ_SIZE 1024

static bool unmark_deleted(char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);

	if (length < sizeof(mark) || strcmp(path + length - (sizeof(mark) - 1), mark) != 0)
		return false;
	path[length - (sizeof(mark) - 1)] = '\0';
	return true;
}

/* Also steps over the character that ends the number. */
static uintptr_t parse_hex(char **text)
{
	uintptr_t value = 0;

	for (; **text && **text != '-' && **text != ' '; ++*text)
		value = value * 16 + (uintptr_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
	*text += **text != '\0';
	return value;
}

/* "start-end rwxp offset device inode   path" */
static struct xp_mapping parse_line(char *line)
{
	struct xp_mapping mapping = { 0 };

	mapping.start = parse_hex(&line);
	mapping.end = parse_hex(&line);
	if (strnlen(line, 3) == 3)
		mapping.protection = (line[0] == 'r' ? PROT_READ : 0) |
				     (line[1] == 'w' ? PROT_WRITE : 0) |
				     (line[2] == 'x' ? PROT_EXEC : 0);
	for (int field = 0; field < 4; field++) {
		line += strcspn(line, " ");
		line += strspn(line, " ");
	}
	mapping.is_deleted = unmark_deleted(line);
	mapping.path = line;
	return mapping;
}

void xp_mappings_visit(uintptr_t start, uintptr_t end,
		       void (*visit)(void *context, const struct xp_mapping *mapping),
		       void *context)
{
	/* Static, as the caller may be on a small stack; all use of the patcher is serialised. */
	static char buffer[PATH_MAX + 2 * READ_SIZE] XP_LARGE;
	int fd = xp_sys_open("/proc/self/maps", O_RDONLY, 0);
	size_t length = 0;

	if (fd < 0)
		return;

	while (length + READ_SIZE <= sizeof(buffer)) {
		long got = XP_SYSCALL(SYS_read, fd, buffer + length, READ_SIZE);
		char *line = buffer;
		char *newline;

		if (got == -EINTR)
			continue;
		if (got <= 0)
			break;

		length += (size_t)got;
		while ((newline = memchr(line, '\n', length))) {
			*newline = '\0';

			struct xp_mapping mapping = parse_line(line);

			if (mapping.start < end && mapping.end > start)
				visit(context, &mapping);
			if (mapping.end >= end)
				goto done;
			length -= (size_t)(newline + 1 - line);
			line = newline + 1;
		}
		memmove(buffer, line, length);
	}
done:
	xp_sys_close(fd);
}
