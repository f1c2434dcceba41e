// A handler counts the calls of one function, while a trace of another starts and stops.
#include "common.h"
#include "xray_preload.h"

static int calls;

FN void counted()
{
	__asm__ volatile("");
}

FN void traced()
{
	__asm__ volatile("");
}

UNTRACED static void count(int32_t, XRayEntryType type)
{
	calls += type == ENTRY;
}

UNTRACED static void call_both()
{
	counted();
	traced();
	SHOW(calls);
}

UNTRACED int main()
{
	__xray_set_handler(count);
	__xray_patch_function(id_of((void *)counted));
	call_both();
	xray_preload_start("filter=traced");
	call_both();
	xray_preload_stop();
	call_both();
	__xray_unpatch();
	call_both();
}
