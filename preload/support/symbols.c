#include "preload/support/symbols.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

#define VERSION_HIDDEN 0x8000
#define OWN_NAME       "libxray_preload.so"

/* Weak, so that the library names only libc as a dependency. */
#pragma weak _r_debug

struct tables {
	const ElfW(Sym) * symbols;
	const char *strings;
	const ElfW(Half) * versions;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
};

static void find_tables(const struct link_map *object, struct tables *tables)
{
	for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		uintptr_t address = entry->d_un.d_ptr;
		/* The loader relocates these only where the dynamic section is writable. */
		const void *table =
			(void *)(address < object->l_addr ? address + object->l_addr : address);

		if (entry->d_tag == DT_SYMTAB)
			tables->symbols = table;
		else if (entry->d_tag == DT_STRTAB)
			tables->strings = table;
		else if (entry->d_tag == DT_VERSYM)
			tables->versions = table;
		else if (entry->d_tag == DT_GNU_HASH)
			tables->gnu_hash = table;
		else if (entry->d_tag == DT_HASH)
			tables->sysv_hash = table;
	}
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &tables->symbols[index];
	unsigned type = ELF32_ST_TYPE(symbol->st_info);

	return symbol->st_shndx != SHN_UNDEF && type <= STT_FUNC &&
	       !(tables->versions && tables->versions[index] & VERSION_HIDDEN) &&
	       strcmp(tables->strings + symbol->st_name, name) == 0;
}

static uint32_t search_gnu_hash(const struct tables *tables, const char *name)
{
	uint32_t bucket_count = tables->gnu_hash[0], first = tables->gnu_hash[1];
	const uint32_t *buckets = tables->gnu_hash + 4 +
				  tables->gnu_hash[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
	const uint32_t *chains = buckets + bucket_count;
	uint32_t hash = 5381;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;

	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		if ((chains[index - first] | 1) == (hash | 1) && defines(tables, index, name))
			return index;
		if (chains[index - first] & 1)
			break;
	}
	return 0;
}

static uint32_t search_in_order(const struct tables *tables, const char *name)
{
	for (uint32_t index = 1; tables->sysv_hash && index < tables->sysv_hash[1]; index++)
		if (defines(tables, index, name))
			return index;
	return 0;
}

void *xp_find_symbol_in(const struct link_map *object, const char *name)
{
	struct tables tables = { 0 };

	find_tables(object, &tables);
	if (!tables.symbols || !tables.strings)
		return NULL;

	uint32_t index =
		tables.gnu_hash ? search_gnu_hash(&tables, name) : search_in_order(&tables, name);

	return index ? (void *)(object->l_addr + tables.symbols[index].st_value) : NULL;
}

void *xp_find_next_function(const char *name)
{
	void *found = NULL;
	bool passed_self = false;

	/* An earlier definition is the last resort: it serves if libc was loaded before us. */
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
		if (object->l_ld == _DYNAMIC) {
			passed_self = true;
			continue;
		}

		void *function = xp_find_symbol_in(object, name);

		if (function && passed_self)
			return function;
		if (function)
			found = function;
	}
	return found;
}

void *xp_find_program_function(const char *name)
{
	return xp_find_symbol_in(_r_debug.r_map, name);
}

void *xp_find_vdso_function(const char *name)
{
	uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);

	for (const struct link_map *object = _r_debug.r_map; vdso && object;
	     object = object->l_next)
		if (object->l_addr == vdso)
			return xp_find_symbol_in(object, name);
	return NULL;
}

bool xp_is_linked_in(void)
{
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
		struct tables tables = { 0 };

		find_tables(object, &tables);
		for (const ElfW(Dyn) *entry = object->l_ld; tables.strings && entry->d_tag; entry++)
			if (entry->d_tag == DT_NEEDED &&
			    strstr(tables.strings + entry->d_un.d_val, OWN_NAME))
				return true;
	}
	return false;
}

/* A GNU hash table leaves out the undefined symbols, which come first. */
static bool imports(const struct tables *tables, const char *name)
{
	const uint32_t *hash = tables->gnu_hash ? tables->gnu_hash : tables->sysv_hash;

	for (uint32_t index = 1; hash && index < hash[1]; index++)
		if (tables->symbols[index].st_shndx == SHN_UNDEF &&
		    strcmp(tables->strings + tables->symbols[index].st_name, name) == 0)
			return true;
	return false;
}

bool xp_program_uses_dlopen(void)
{
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
		struct tables tables = { 0 };

		find_tables(object, &tables);
		if (object->l_ld != _DYNAMIC && tables.symbols && tables.strings &&
		    imports(&tables, "dlopen"))
			return true;
	}
	return false;
}

bool xp_program_has_preinit(void)
{
	for (const ElfW(Dyn) *entry = _r_debug.r_map->l_ld; entry && entry->d_tag; entry++)
		if (entry->d_tag == DT_PREINIT_ARRAY)
			return true;
	return false;
}
