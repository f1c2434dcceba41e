#include "cli/support/sheet.h"

#include "cli/support/escape.h"

#include <inttypes.h>

bool xp_sheet_field(struct xp_sheet *sheet, const char *key, const char *label)
{
	if (sheet->format == XP_FORMAT_TEXT) {
		if (label)
			printf("%s%-18s", sheet->begun ? "\n" : "", label);
		sheet->begun |= !!label;
		return label;
	}
	if (sheet->format == XP_FORMAT_JSON)
		printf("%s\n\"%s\": ", sheet->begun ? "," : "{", key);
	else
		printf("%s%s", sheet->begun ? "," : "", sheet->keys_only ? key : "");
	sheet->begun = true;
	return !sheet->keys_only;
}

void xp_sheet_number(struct xp_sheet *sheet, const char *key, const char *label, uint64_t number,
		     struct xp_human (*for_people)(uint64_t))
{
	if (!xp_sheet_field(sheet, key, label))
		return;
	if (sheet->format == XP_FORMAT_TEXT)
		fputs(for_people(number).text, stdout);
	else
		printf("%" PRIu64, number);
}

void xp_sheet_oddity(struct xp_sheet *sheet, const char *key, const char *label, uint64_t number)
{
	xp_sheet_number(sheet, key, number ? label : NULL, number, xp_human_count);
}

void xp_sheet_string(struct xp_sheet *sheet, const char *key, const char *label, const char *text)
{
	static void (*const put[])(FILE *, const char *) = { xp_put_text, xp_put_csv, xp_put_json };

	if (!xp_sheet_field(sheet, key, text && *text ? label : NULL))
		return;
	if (text)
		put[sheet->format](stdout, text);
	else if (sheet->format == XP_FORMAT_JSON)
		fputs("null", stdout);
}
