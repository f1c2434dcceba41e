/* Uses xray_preload.h, as C or as C++. Prints what each call returned. */
#include <xray_preload.h>

#include <dlfcn.h>
#include <stdio.h>

static volatile int calls;

__attribute__((noinline)) static void work(void)
{
	calls = calls + 1;
}

int main(int argc, char **argv)
{
	int results[6];

	work();
	errno = EDOM;
	results[0] = xray_preload_mark("too early");
	results[1] = xray_preload_start(argc > 1 ? argv[1] : NULL);
	work();
	results[2] = xray_preload_mark("half way");
	work();
	results[3] = argc > 2 ? xray_preload_snapshot() : results[2];
	results[4] = xray_preload_stop();
	results[5] = xray_preload_available();
	work();
	if (errno != EDOM || dlerror())
		return 1;
	printf("%d %d %d %d %d %d\n", results[0], results[1], results[2], results[3], results[4],
	       results[5]);
	return 0;
}
