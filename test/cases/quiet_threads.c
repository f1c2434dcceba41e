/*
 * Threads that name themselves but make no traced call must leave nothing behind.
 *
 * EXPECT main 1
 */
#include "case.h"

#include <pthread.h>

#define THREADS 500

UNTRACED static void *quiet(void *unused)
{
	pthread_setname_np(pthread_self(), "quiet");
	return unused;
}

UNTRACED static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int count = 0;

	if (!maps)
		return 0;
	for (char line[512]; fgets(line, sizeof(line), maps);)
		count++;
	fclose(maps);
	return count;
}

FN int main(void)
{
	int before = count_mappings();
	pthread_t thread;

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&thread, NULL, quiet, NULL) || pthread_join(thread, NULL))
			return VERDICT(0);
	return VERDICT(count_mappings() - before < THREADS / 2);
}
