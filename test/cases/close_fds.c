/*
 * A daemon closes every descriptor above 2, opens its own files on those numbers
 * and changes directory. The tracer must neither write into them nor stop.
 *
 * EXPECT main 1
 * EXPECT main/detach 1
 * EXPECT main/serve 20000
 */
#include "case.h"
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int mine[16];

FN int detach(void)
{
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	for (int i = 0; i < 16; i++)
		if ((mine[i] = memfd_create("own-data", 0)) < 0)
			return -1;
	return chdir("/");
}

FN long serve(long x)
{
	OPAQUE(x);
	return x + 1;
}

FN int main(void)
{
	long n = 0, foreign = 0;
	if (detach())
		return 2;
	for (int i = 0; i < 20000; i++)
		n = serve(n);
	for (int i = 0; i < 16; i++) {
		struct stat st;
		if (fstat(mine[i], &st))
			return 3;
		foreign += st.st_size;
	}
	printf("foreign bytes in my files %ld\n", foreign);
	return VERDICT(n == 20000 && !foreign);
}
