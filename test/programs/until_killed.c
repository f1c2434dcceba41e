/* Two threads make calls until killed, and keep their counts in the mapped file argv[1]. */
#include "case.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Past so many calls a thread dawdles, lest it fill the disk or outrun a reader that gets no CPU.
 */
#define FAST_CALLS 1000000

static volatile uint32_t *completed;

UNTRACED static void count_call(int thread)
{
	uint32_t calls = ++completed[thread];

	if (calls > FAST_CALLS && calls % 256 == 0)
		usleep(1000);
}

FN void on_main(int x)
{
	OPAQUE(x);
}

FN void on_second(long x)
{
	OPAQUE(x);
}

FN void *second(void *argument)
{
	while (completed[1] != UINT32_MAX) {
		on_second(0);
		count_call(1);
	}
	return argument;
}

FN int main(int argc, char **argv)
{
	pthread_t thread;

	completed =
		mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[argc - 1], O_RDWR), 0);
	if (completed == MAP_FAILED || pthread_create(&thread, NULL, second, NULL) ||
	    write(1, "\n", 1) != 1)
		return 2;
	while (completed[0] != UINT32_MAX) {
		on_main(0);
		count_call(0);
	}
	return 0;
}
