#include "preload/file/family.h"

#include "patcher/sys.h"
#include "preload/support/process.h"
#include "preload/support/text.h"

#include <string.h>

#define ENVIRONMENT_MAX (1u << 20)
#define GENERATIONS_MAX 64
/* Fields of /proc/PID/stat, counted from the one after the name. */
#define PARENT_FIELD	 1
#define START_TIME_FIELD 19

struct relative {
	uint32_t parent;
	uint64_t key;
};

static uint64_t mix(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3u;
	return hash;
}

static uint64_t field(const char *fields, unsigned index)
{
	uint64_t number = 0;

	while (fields && index--)
		fields = strchr(fields + 1, ' ');
	for (; fields && fields[1] >= '0' && fields[1] <= '9'; fields++)
		number = number * 10 + (uint64_t)(fields[1] - '0');
	return number;
}

static struct relative describe(uint32_t pid)
{
	char path[48], text[1024];

	/* Emulators make up the shorter path's contents. */
	xp_format(path, sizeof(path), "/proc/%u/task/%u/stat", pid, pid);

	const char *name_end =
		xp_sys_read_file(path, text, sizeof(text)) > 0 ? strrchr(text, ')') : NULL;
	const char *fields = name_end ? name_end + 1 : NULL;

	return (struct relative){ (uint32_t)field(fields, PARENT_FIELD),
				  field(fields, START_TIME_FIELD) << 24 ^ pid };
}

/* Return: a hash of the variables that make a process traced; 0 if it lacks one. */
static uint64_t tracing_environment(uint32_t pid, char *buffer)
{
	uint64_t options = 0, preload = 0;
	char path[32];

	xp_format(path, sizeof(path), "/proc/%u/environ", pid);

	long size = xp_sys_read_file(path, buffer, ENVIRONMENT_MAX);

	for (const char *at = buffer; at - buffer < size; at += strlen(at) + 1) {
		if (strncmp(at, "XRAY_OPTIONS=", strlen("XRAY_OPTIONS=")) == 0)
			options = mix(1, at);
		else if (strncmp(at, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0)
			preload = mix(1, at);
	}
	return options && preload ? options + preload : 0;
}

uint64_t xp_process_key(void)
{
	return describe(xp_process_id()).key;
}

uint64_t xp_family_key(uint64_t run_id)
{
	if (run_id)
		return run_id;

	struct relative eldest = describe(xp_process_id());
	char *buffer = xp_pages_alloc(ENVIRONMENT_MAX);
	uint64_t own = buffer ? tracing_environment(xp_process_id(), buffer) : 0;

	for (unsigned i = 0; own && i < GENERATIONS_MAX; i++) {
		if (tracing_environment(eldest.parent, buffer) != own)
			break;
		eldest = describe(eldest.parent);
	}
	xp_pages_free(buffer, ENVIRONMENT_MAX);
	return eldest.key;
}
