#include "cli/binary/needed.h"

#include "cli/support/memory.h"

#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool open_if_fitting(struct xp_binary *library, const char *path,
			    const struct xp_binary *user)
{
	if (!xp_binary_open(library, path) && library->elf.machine == user->elf.machine &&
	    library->elf.word_size == user->elf.word_size)
		return true;
	xp_binary_close(library);
	return false;
}

static char *expand_origin(const char *folder, const struct xp_binary *owner)
{
	static const char *const spellings[] = { "$ORIGIN", "${ORIGIN}" };

	for (size_t i = 0; i < XP_COUNT_OF(spellings); i++) {
		size_t length = strlen(spellings[i]);
		char *path =
			strncmp(folder, spellings[i], length) ? NULL : realpath(owner->path, NULL);

		if (path) {
			char *expanded = xp_formatted("%s%s", dirname(path), folder + length);

			free(path);
			return expanded;
		}
	}
	return xp_strdup(*folder ? folder : ".");
}

static bool search(struct xp_binary *library, const char *name, const char *folders,
		   const struct xp_binary *owner)
{
	if (!folders || !*folders)
		return false;

	char *copy = xp_strdup(folders);
	bool found = false;

	for (char *rest = copy; rest && !found;) {
		char *folder = expand_origin(strsep(&rest, ":"), owner);
		char *path = xp_formatted("%s/%s", folder, name);

		found = open_if_fitting(library, path, owner);
		free(folder);
		free(path);
	}
	free(copy);
	return found;
}

static const char *dynamic_string(const struct xp_binary *binary, int64_t tag)
{
	struct xp_elf_strings strings = xp_elf_dynamic_strings(&binary->elf);
	uint64_t offset = xp_elf_dynamic(&binary->elf, tag);

	return offset ? xp_elf_string(&strings, offset) : NULL;
}

/* The folders from which ldconfig fills the loader's cache. */
static bool search_configured(struct xp_binary *library, const char *name,
			      const struct xp_binary *user)
{
	glob_t files = { 0 };
	char *line = NULL;
	size_t capacity = 0;
	bool found = false;

	glob("/etc/ld.so.conf.d/*.conf", 0, NULL, &files);
	glob("/etc/ld.so.conf", GLOB_APPEND, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc && !found; i++) {
		FILE *file = fopen(files.gl_pathv[i], "re");

		if (!file)
			continue;
		while (!found && getline(&line, &capacity, file) > 0) {
			line[strcspn(line, "#\n")] = '\0';
			found = line[0] == '/' && search(library, name, line, user);
		}
		fclose(file);
	}
	free(line);
	globfree(&files);
	return found;
}

bool xp_needed_open(struct xp_binary *library, const char *name, const struct xp_binary *user,
		    const struct xp_binary *program)
{
	const char *runpath = dynamic_string(user, DT_RUNPATH);

	if (strchr(name, '/')) {
		char *path = expand_origin(name, user);
		bool found = open_if_fitting(library, path, user);

		free(path);
		return found;
	}
	if (!runpath && (search(library, name, dynamic_string(user, DT_RPATH), user) ||
			 search(library, name, dynamic_string(program, DT_RPATH), program)))
		return true;
	return search(library, name, getenv("LD_LIBRARY_PATH"), program) ||
	       search(library, name, runpath, user) || search_configured(library, name, user) ||
	       search(library, name, "/lib64:/usr/lib64:/lib:/usr/lib", user);
}

char *xp_program_path(const char *name)
{
	const char *folders = getenv("PATH");

	if (strchr(name, '/') || !*name || !access(name, F_OK))
		return xp_strdup(name);

	while (folders && *folders) {
		int length = (int)strcspn(folders, ":");
		char *path = xp_formatted("%.*s/%s", length, folders, name);

		if (length && !access(path, X_OK))
			return path;
		free(path);
		folders += length + (folders[length] == ':');
	}
	return xp_strdup(name);
}
