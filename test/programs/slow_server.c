/*
 * Two workers serve 5,000 requests each. Request 7,000 rebuilds an index, which no other does.
 * argv[1] is the work in checksum(), in percent; argv[2] the rebuild's length in milliseconds.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TRACED	      __attribute__((noinline, xray_always_instrument, disable_tail_calls))
#define UNTRACED      __attribute__((xray_never_instrument))
#define WORKERS	      2
#define REQUESTS_EACH 5000
#define PLANTED	      7000

static unsigned checksum_percent = 100;
static long rebuild_ms = 300;

UNTRACED static void compute(unsigned steps)
{
	uint64_t state = steps;

	for (unsigned i = 0; i < steps; i++) {
		state = state * 6364136223846793005u + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

TRACED static void parse(unsigned request)
{
	compute(500 + request % 300);
}

TRACED static void read_page(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = rebuild_ms * 10000 }, NULL);
}

TRACED static void rebuild_index(void)
{
	for (int page = 0; page < 100; page++)
		read_page();
}

TRACED static void lookup(unsigned request)
{
	compute(800);
	if (request == PLANTED)
		rebuild_index();
}

TRACED static void checksum(void)
{
	compute(10 * checksum_percent);
}

TRACED static void respond(void)
{
	compute(1200);
	checksum();
}

TRACED static void handle_request(unsigned request)
{
	parse(request);
	lookup(request);
	respond();
}

TRACED static void *serve(void *first)
{
	pthread_setname_np(pthread_self(), *(unsigned *)first ? "worker-b" : "worker-a");
	for (unsigned i = 0; i < REQUESTS_EACH; i++)
		handle_request(*(unsigned *)first + i);
	return NULL;
}

UNTRACED int main(int argc, char **argv)
{
	pthread_t workers[WORKERS];
	unsigned firsts[WORKERS];

	if (argc > 2) {
		checksum_percent = (unsigned)strtoul(argv[1], NULL, 10);
		rebuild_ms = strtol(argv[2], NULL, 10);
	}
	for (unsigned i = 0; i < WORKERS; i++) {
		firsts[i] = i * REQUESTS_EACH;
		if (pthread_create(&workers[i], NULL, serve, &firsts[i]))
			return 1;
	}
	for (unsigned i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	puts("served");
	return 0;
}
