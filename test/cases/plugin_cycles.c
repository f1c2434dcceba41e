/*
 * Two plugins take turns at the same addresses. Names must follow, and nothing may pile up.
 *
 * PLUGINS red blue
 * FLAGS[full] -DROUNDS=5000
 * FLAGS[reduced] -DROUNDS=50
 * EXPECT main 1
 * EXPECT[full] main/use 10000
 * EXPECT[full] main/use/red_run 5000
 * EXPECT[full] main/use/blue_run 5000
 * EXPECT[reduced] main/use 100
 * EXPECT[reduced] main/use/red_run 50
 * EXPECT[reduced] main/use/blue_run 50
 */
#include "case.h"

#ifndef ROUNDS
#define ROUNDS 1
#endif

#ifdef PLUGIN
#define JOIN_(a, b) a##b
#define JOIN(a, b)  JOIN_(a, b)

FN int JOIN(PLUGIN, _run)(int x)
{
	OPAQUE(x);
	return x + 1;
}
#else
#include <dlfcn.h>

FN static int use(const char *file, const char *name)
{
	void *plugin = dlopen(file, RTLD_NOW);
	int result = plugin ? ((int (*)(int))dlsym(plugin, name))(0) : 0;

	return plugin && !dlclose(plugin) ? result : 0;
}

UNTRACED static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int lines = 0;

	for (int c; maps && (c = getc(maps)) != EOF;)
		lines += c == '\n';
	if (maps)
		fclose(maps);
	return lines;
}

FN int main(void)
{
	int runs = 0, early = 0;

	for (int i = 0; i < ROUNDS; i++) {
		runs += use("./plugins/red.so", "red_run");
		runs += use("./plugins/blue.so", "blue_run");
		early = early ? early : count_mappings();
	}
	return VERDICT(runs == 2 * ROUNDS && count_mappings() < early + 10);
}
#endif
