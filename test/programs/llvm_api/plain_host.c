/* Knows nothing of XRay's API. It calls a library that it is linked with, and one that it opens. */
#include "case.h"
#include <dlfcn.h>

int first(int x);

FN int main(int argc, char **argv)
{
	void *plugin = dlopen(argv[1], RTLD_NOW);
	int (*function)(int) = (int (*)(int))dlsym(plugin, "plugin");
	int is_right = function(first(argc)) == argc + 2 && dlclose(plugin) == 0;

	return VERDICT(is_right);
}
