/* The sweep of regs_all.c, under a handler that overwrites every register it may. */
#define main sweep_all
#include "regs_all.c"
#undef main

int __xray_set_handler(void (*handler)(int, int));
int __xray_patch(void);

static long calls, level;

UNTRACED static void nothing(void)
{
}

UNTRACED static void overwrite(int id, int type)
{
	static struct state in, out;

	(void)id, (void)type;
	calls++;
	call_with(&in, &out, nothing, level);
}

UNTRACED int main(void)
{
	level = vector_level();
	__xray_set_handler(overwrite);
	__xray_patch();
	sweep((void *)48);
	return VERDICT(!wrong && calls == 2 * (48 + 16));
}
