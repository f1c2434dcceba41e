#include "cli/manual/manual.h"
#include "preload/options/table.h"

static void put_row(FILE *out, const struct xp_option *option)
{
	fprintf(out, "| `%s=", option->name);
	for (const char *at = option->value_name; *at; at++)
		fprintf(out, "%s%c", *at == '|' ? "\\" : "", *at);
	fputs("` | ", out);
	if (option->initial)
		fprintf(out, "`%s` ", option->initial);
	fprintf(out, "| %s |\n", option->help);
}

void xp_write_option_tables(FILE *out)
{
	for (size_t i = 0; i < XP_OPTION_TABLES; i++) {
		const struct xp_option_table *table = &xp_option_tables[i];

		fprintf(out, "%s### `%s`\n\n", i ? "\n" : "", table->variable);
		fputs("| Option | Default | Meaning |\n|---|---|---|\n", out);
		for (size_t j = 0; j < table->count; j++)
			put_row(out, &table->options[j]);
	}
}
