/* From a link-time address to a function. The ELF file must stay open meanwhile. */
#ifndef XP_CLI_INPUT_SYMBOLS_H
#define XP_CLI_INPUT_SYMBOLS_H

#include <libelf.h>
#include <stdint.h>

struct xp_symbol {
	uint64_t address;
	uint64_t size;
	const char *name;
	unsigned rank; /* of several names for one address, the highest is used */
};

struct xp_symbols {
	struct xp_symbol *items;
	size_t count;
};

/* @elf may be NULL. */
void xp_symbols_load(struct xp_symbols *symbols, Elf *elf);
/* Return: the function that holds @address, or NULL. */
const struct xp_symbol *xp_symbols_find(const struct xp_symbols *symbols, uint64_t address);
void xp_symbols_free(struct xp_symbols *symbols);

#endif
