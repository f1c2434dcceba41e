/* A C++ plugin whose thread ends by pthread_exit; loaded by cxx_plugin_host.c. */
#include "case.h"

#include <pthread.h>

struct Counted {
	int *destroyed;

	~Counted()
	{
		++*destroyed;
	}
};

FN void *leave_early(void *destroyed)
{
	[[maybe_unused]] const Counted counted{ static_cast<int *>(destroyed) };

	pthread_exit(nullptr);
}
