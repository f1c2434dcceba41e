/*
 * Meddles with its own process or files before it has a plugin traced.
 *
 *   meddler PLUGIN remove PATH | rename FROM TO | chdir DIR
 *
 * The plugin is loaded first, and tracing starts last: run it with patch=0.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xray_preload.h>

__attribute__((noinline)) static int host_function(int (*plugin)(int))
{
	return plugin(1) + 1;
}

int main(int argc, char **argv)
{
	void *plugin = dlopen(argv[1], RTLD_NOW);

	if (argc < 4 || !plugin)
		return 2;
	if (!strcmp(argv[2], "remove")	 ? remove(argv[3])
	    : !strcmp(argv[2], "rename") ? rename(argv[3], argv[4])
					 : chdir(argv[3]))
		return 3;
	return xray_preload_start(NULL) || host_function(dlsym(plugin, "exported")) != 4;
}
