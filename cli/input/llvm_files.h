/* LLVM's files as the input of any reading command, with the maps that --instr-map names. */
#ifndef XP_CLI_INPUT_LLVM_FILES_H
#define XP_CLI_INPUT_LLVM_FILES_H

#include "cli/command.h"
#include "logfmt/llvm/names.h"

/* Zero it and fill in the first part. */
struct xp_llvm_files {
	const struct xp_strings *map_paths;
	bool keep_ticks;

	uint32_t imported;
	uint64_t frequency; /* of the last file; 0 if it has none */

	/* Private. */
	struct xp_llvm_names names;
};

/* Return: false, having said why. Either way the maps are to be freed. */
bool xp_llvm_files_load_maps(struct xp_llvm_files *files);
void xp_llvm_files_free_maps(struct xp_llvm_files *files);

/* The import() of struct xp_open_options. */
int xp_llvm_files_import(struct xp_llvm_files *files, const char *path, int fd, const char **origin,
			 struct xp_error *error);

#endif
