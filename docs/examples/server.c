/*
 * The guide's example: a server in which one request in ten thousand is slow.
 *
 *   server            serve 20,000 requests
 *   server crash      crash in the last one
 *   server forever    serve until it is killed
 *   server PLUGIN     pass each request through a plugin's filter()
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, disable_tail_calls))
#define REQUESTS 20000

#ifndef CHECKSUM_ROUNDS
#define CHECKSUM_ROUNDS 300
#endif

static const char *mode = "";
static int (*filter)(int request);
static volatile int sum;
static int *volatile nowhere;

FUNCTION void parse(int request)
{
	for (int i = 0; i < 200; i++)
		sum = request + i;
}

FUNCTION void rebuild_index(void)
{
	usleep(50000);
}

FUNCTION void lookup(int request)
{
	if (request % 10000 == 7777)
		rebuild_index();
	if (request == REQUESTS - 1 && strcmp(mode, "crash") == 0)
		*nowhere = request;
}

FUNCTION void checksum(void)
{
	for (int i = 0; i < CHECKSUM_ROUNDS; i++)
		sum = sum % 65521 + i;
}

FUNCTION void handle_request(int request)
{
	parse(filter ? filter(request) : request);
	lookup(request);
	checksum();
}

FUNCTION int main(int argc, char **argv)
{
	mode = argc > 1 ? argv[1] : mode;
	if (strchr(mode, '/')) {
		void *plugin = dlopen(mode, RTLD_NOW);

		filter = plugin ? (int (*)(int))dlsym(plugin, "filter") : NULL;
		if (!filter) {
			fprintf(stderr, "%s\n", dlerror());
			return 1;
		}
	}
	do {
		for (int request = 0; request < REQUESTS; request++)
			handle_request(request);
	} while (strcmp(mode, "forever") == 0);
	return 0;
}
