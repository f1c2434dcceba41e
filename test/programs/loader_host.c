/*
 * Loads a plugin by its bare name, which only this program's RUNPATH finds, and prints what the
 * loader's interface tells it. With PLUGIN defined, it is that plugin.
 */
#include "case.h"

#include <dlfcn.h>
#include <errno.h>

#ifdef PLUGIN
static volatile int step;

FN __attribute__((constructor)) static void plugin_init(void)
{
	step = 2;
}

FN int plugin_run(int x)
{
	return x + step;
}

/* Nothing follows a plugin but its own dependencies. */
FN int plugin_finds_next(const char *name)
{
	return dlsym(RTLD_NEXT, name) != NULL;
}
#else
static void print_error(void)
{
	const char *error = dlerror();

	puts(error ? error : "no error");
}

FN int main(void)
{
	print_error();
	printf("%d\n", dlopen("libabsent.so", RTLD_NOW) != NULL);
	print_error();

	errno = 0;

	void *plugin = dlopen("libplugin.so", RTLD_NOW);

	print_error();
	if (!plugin)
		return 1;

	int (*run)(int) = (int (*)(int))dlsym(plugin, "plugin_run");
	int (*finds_next)(const char *) = (int (*)(const char *))dlsym(plugin, "plugin_finds_next");

	printf("%d %d %d\n", run(run(1)), finds_next("plugin_run"), finds_next("puts"));
	printf("%d\n", dlsym(RTLD_NEXT, "puts") == dlsym(RTLD_DEFAULT, "puts"));
	printf("%d\n", dlsym(plugin, "absent") != NULL);
	run(0);
	print_error();
	return dlclose(plugin);
}
#endif
