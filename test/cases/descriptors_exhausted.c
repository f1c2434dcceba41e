/*
 * The program closes every descriptor, and then opens as many as it may.
 *
 * EXPECT main 1
 * EXPECT main/work 100000
 */
#include "case.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define LIMIT 64

FN static void work(int x)
{
	OPAQUE(x);
}

FN int main(void)
{
	struct rlimit limit;
	int opened = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = LIMIT;
	setrlimit(RLIMIT_NOFILE, &limit);
	for (int fd = 3; fd < 2048; fd++)
		close(fd);
	while (open("/dev/null", O_RDONLY) >= 0)
		opened++;
	for (int i = 0; i < 100000; i++)
		work(i);
	getrlimit(RLIMIT_NOFILE, &limit);
	return VERDICT(opened == LIMIT - 3 && limit.rlim_cur == LIMIT);
}
