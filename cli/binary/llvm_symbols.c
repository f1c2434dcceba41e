#include "cli/binary/llvm_symbols.h"

#include "cli/support/memory.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEBUG_ROOT "/usr/lib/debug"

struct symbol {
	uint64_t address;
	uint64_t size;
	size_t position;
	const char *name;
};

struct xp_llvm_symbols {
	struct xp_binary debug_file;
	struct symbol *items;
	size_t count;
};

/* Of several symbols at one address the last in this order wins. */
static int compare(const void *a, const void *b)
{
	const struct symbol *left = a;
	const struct symbol *right = b;

	if (left->address != right->address)
		return left->address < right->address ? -1 : 1;
	if (left->size != right->size)
		return left->size < right->size ? -1 : 1;
	return (left->position > right->position) - (left->position < right->position);
}

static bool names_a_place(const struct xp_elf *elf, const Elf64_Sym *symbol, const char *name)
{
	unsigned type = ELF64_ST_TYPE(symbol->st_info);
	bool is_arm = elf->machine == EM_ARM || elf->machine == EM_AARCH64;

	if (!name[0] || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	if (type == STT_NOTYPE) /* $a, $d, $t and $x mark the kind of code */
		return !(is_arm && name[0] == '$');
	return type == STT_FUNC || type == STT_OBJECT || type == STT_GNU_IFUNC;
}

/* Takes @path. */
static bool open_debug_file(struct xp_binary *debug_file, const struct xp_elf *elf, char *path)
{
	uint32_t size = 0;
	uint32_t wanted_size;
	const uint8_t *wanted = xp_elf_gnu_note(elf, NT_GNU_BUILD_ID, &wanted_size);
	bool fits = !xp_binary_open(debug_file, path) &&
		    xp_elf_find_section(&debug_file->elf, ".symtab");
	const uint8_t *id = fits ? xp_elf_gnu_note(&debug_file->elf, NT_GNU_BUILD_ID, &size) : NULL;

	free(path);
	if (fits && size == wanted_size && (!id || !wanted || !memcmp(id, wanted, size)))
		return true;
	xp_binary_close(debug_file);
	return false;
}

static bool find_by_build_id(struct xp_binary *debug_file, const struct xp_elf *elf)
{
	uint32_t size;
	const uint8_t *id = xp_elf_gnu_note(elf, NT_GNU_BUILD_ID, &size);
	char hex[2 * 64 + 1];

	if (size < 2 || size > sizeof(hex) / 2)
		return false;
	for (size_t i = 0; i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	return open_debug_file(debug_file, elf,
			       xp_formatted(DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2));
}

static bool find_by_link(struct xp_binary *debug_file, const struct xp_binary *binary)
{
	const struct xp_elf *elf = &binary->elf;
	uint32_t index = xp_elf_find_section(elf, ".gnu_debuglink");

	if (!index)
		return false;

	Elf64_Shdr section = xp_elf_section(elf, index);
	const char *name = (const char *)xp_elf_at_offset(elf, section.sh_offset, section.sh_size);
	char *path = name && memchr(name, 0, section.sh_size) ? realpath(binary->path, NULL) : NULL;

	if (!path)
		return false;

	const char *folder = dirname(path);
	bool found =
		open_debug_file(debug_file, elf, xp_formatted("%s/%s", folder, name)) ||
		open_debug_file(debug_file, elf, xp_formatted("%s/.debug/%s", folder, name)) ||
		open_debug_file(debug_file, elf, xp_formatted(DEBUG_ROOT "%s/%s", folder, name));

	free(path);
	return found;
}

struct xp_llvm_symbols *xp_llvm_symbols_read(const struct xp_binary *binary)
{
	struct xp_llvm_symbols *symbols = xp_alloc(1, sizeof(*symbols));
	const struct xp_elf *elf = &binary->elf;

	if (!xp_elf_find_section(elf, ".symtab") && (find_by_build_id(&symbols->debug_file, elf) ||
						     find_by_link(&symbols->debug_file, binary)))
		elf = &symbols->debug_file.elf;

	struct xp_elf_symbols table = xp_elf_best_symbols(elf);

	symbols->items = xp_alloc(table.count + 1, sizeof(*symbols->items));
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym symbol = xp_elf_symbol(elf, &table, i);
		const char *name = xp_elf_string(&table.names, symbol.st_name);

		if (names_a_place(elf, &symbol, name))
			symbols->items[symbols->count++] =
				(struct symbol){ symbol.st_value, symbol.st_size, i, name };
	}
	qsort(symbols->items, symbols->count, sizeof(*symbols->items), compare);
	return symbols;
}

void xp_llvm_symbols_free(struct xp_llvm_symbols *symbols)
{
	if (!symbols)
		return;
	xp_binary_close(&symbols->debug_file);
	free(symbols->items);
	free(symbols);
}

const char *xp_llvm_symbol_at(const struct xp_llvm_symbols *symbols, uint64_t address)
{
	size_t low = 0;

	for (size_t high = symbols->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (symbols->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct symbol *symbol = &symbols->items[low - 1];

	/* One without a size reaches to the next. */
	return !symbol->size || address - symbol->address < symbol->size ? symbol->name : NULL;
}

char *xp_llvm_function_name(const struct xp_llvm_symbols *symbols, uint64_t address, bool demangle)
{
	const char *symbol = xp_llvm_symbol_at(symbols, address);

	if (!symbol)
		return xp_formatted("@(%" PRIx64 ")", address);

	char *name = demangle ? xp_llvm_demangled(symbol) : NULL;

	return name ? name : xp_strdup(symbol);
}
