#include "cli/input/symbols.h"

#include "cli/support/memory.h"
#include "cli/support/order.h"

#include <gelf.h>
#include <stdlib.h>

/* Clang writes no .debug_aranges, which libdw's own search by address needs. */
struct xp_unit_range {
	uint64_t address;
	uint64_t end;
	Dwarf_Die unit;
};

/* Both kinds of table are sorted by an address that comes first in their items. */
static const void *last_at_or_below(const void *items, size_t count, size_t size, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * size) <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low ? (const char *)items + (low - 1) * size : NULL;
}

static int by_address_and_rank(const void *left, const void *right)
{
	const struct xp_symbol *a = left, *b = right;

	return XP_RISING(a->address, b->address) ?: XP_RISING(a->rank, b->rank);
}

void xp_symbols_load(struct xp_symbols *symbols, Elf *elf)
{
	Elf_Scn *section = NULL;
	size_t capacity = 0;
	GElf_Shdr header;
	GElf_Ehdr file;

	*symbols = (struct xp_symbols){ 0 };
	if (!elf || !gelf_getehdr(elf, &file))
		return;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		bool is_table = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
		Elf_Data *data = is_table ? elf_getdata(section, NULL) : NULL;
		GElf_Sym symbol;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			uint64_t thumb_bit = file.e_machine == EM_ARM;

			if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
			    symbol.st_shndx == SHN_UNDEF || !name || !*name)
				continue;
			XP_RESERVE(symbols->items, capacity, symbols->count + 1);
			symbols->items[symbols->count++] = (struct xp_symbol){
				.address = symbol.st_value & ~thumb_bit,
				.size = symbol.st_size,
				.name = name,
				.rank = 2 * (GELF_ST_BIND(symbol.st_info) != STB_LOCAL) +
					(*name != '_'),
			};
		}
	}
	if (symbols->count)
		qsort(symbols->items, symbols->count, sizeof(*symbols->items), by_address_and_rank);
}

const struct xp_symbol *xp_symbols_find(const struct xp_symbols *symbols, uint64_t address)
{
	const struct xp_symbol *symbol =
		last_at_or_below(symbols->items, symbols->count, sizeof(*symbol), address);

	if (symbol && (address == symbol->address || address - symbol->address < symbol->size))
		return symbol;
	return NULL;
}

void xp_symbols_free(struct xp_symbols *symbols)
{
	free(symbols->items);
}

static int by_address(const void *left, const void *right)
{
	const struct xp_unit_range *a = left, *b = right;

	return XP_RISING(a->address, b->address);
}

void xp_lines_load(struct xp_lines *lines, Elf *elf)
{
	Dwarf_CU *unit = NULL;
	size_t capacity = 0;
	Dwarf_Die die;

	*lines =
		(struct xp_lines){ .dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL };
	while (lines->dwarf &&
	       !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		Dwarf_Addr base, low, end;
		ptrdiff_t next = 0;

		while ((next = dwarf_ranges(&die, next, &base, &low, &end)) > 0) {
			/* Linkers leave discarded functions at address 0. */
			if (!low)
				continue;
			XP_RESERVE(lines->ranges, capacity, lines->count + 1);
			lines->ranges[lines->count++] = (struct xp_unit_range){ low, end, die };
		}
	}
	if (lines->count)
		qsort(lines->ranges, lines->count, sizeof(*lines->ranges), by_address);
}

struct row {
	Dwarf_Line *handle;
	Dwarf_Addr address;
	int line;
	bool is_end;
};

static struct row row_at(Dwarf_Lines *table, size_t index)
{
	struct row row = { .handle = dwarf_onesrcline(table, index) };

	dwarf_lineaddr(row.handle, &row.address);
	dwarf_lineno(row.handle, &row.line);
	dwarf_lineendsequence(row.handle, &row.is_end);
	return row;
}

const char *xp_lines_find(const struct xp_lines *lines, uint64_t address, uint32_t *line)
{
	const struct xp_unit_range *range =
		last_at_or_below(lines->ranges, lines->count, sizeof(*range), address);
	struct row best = { 0 };
	size_t low = 0, count;
	Dwarf_Lines *table;
	Dwarf_Die unit;

	if (!range || address >= range->end)
		return NULL;
	unit = range->unit;
	if (dwarf_getsrclines(&unit, &table, &count))
		return NULL;
	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (row_at(table, middle).address <= address)
			low = middle + 1;
		else
			count = middle;
	}
	/* Of the rows at a function's address the first is its own; libdw would take the last. */
	while (low--) {
		struct row row = row_at(table, low);

		if (row.is_end || (best.line && row.address != address))
			break;
		if (row.line)
			best = row;
	}
	*line = (uint32_t)best.line;
	return best.line ? dwarf_linesrc(best.handle, NULL, NULL) : NULL;
}

void xp_lines_free(struct xp_lines *lines)
{
	free(lines->ranges);
	dwarf_end(lines->dwarf);
}
