/* A C program, so no C++ unwinder is loaded until its plugin, argv[1], brings one. */
#include "case.h"

#include <dlfcn.h>
#include <pthread.h>

FN int main(int argc, char **argv)
{
	void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
	pthread_t thread;
	int destroyed = 0;

	if (!plugin || pthread_create(&thread, NULL,
				      (void *(*)(void *))dlsym(plugin, "leave_early"), &destroyed))
		return 2;
	pthread_join(thread, NULL);
	return VERDICT(destroyed == 1);
}
