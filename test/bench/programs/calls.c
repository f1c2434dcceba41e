/*
 * calls [-k KIND] [-t THREADS] [-s SECONDS] [-w] [-m] COUNT
 *
 * Calls an empty function COUNT times on each thread. Prints the slowest thread's nanoseconds per
 * call, and the peak resident KiB with all threads alive.
 *
 *   -k  "rdtscp" or "rdtsc": read that clock twice instead of making the call
 *   -s  repeat until that many seconds have passed
 *   -w  print "ready", and wait for a line on stdin before starting
 *   -m  copy the memory map to stderr
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define UNTRACED    __attribute__((xray_never_instrument))
#define MAX_THREADS 64

static long count;
static double seconds;
static double ns_per_call[MAX_THREADS];
static pthread_barrier_t together;

__attribute__((noinline, aligned(64))) void empty(void)
{
	__asm__ volatile("");
}

UNTRACED __attribute__((aligned(64))) static void call_empty(long times)
{
	while (times--)
		empty();
}

#ifdef __x86_64__
UNTRACED static void read_rdtscp(long times)
{
	while (times--)
		__asm__ volatile("rdtscp; rdtscp" : : : "rax", "rcx", "rdx");
}

UNTRACED static void read_rdtsc(long times)
{
	while (times--)
		__asm__ volatile("rdtsc; rdtsc" : : : "rax", "rdx");
}
#endif

static void (*loop)(long times) = call_empty;

UNTRACED static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

UNTRACED static void *measure(void *result)
{
	double done = 0;

	pthread_barrier_wait(&together);

	double start = now();

	do {
		loop(count);
		done += (double)count;
	} while (now() - start < seconds);
	*(double *)result = (now() - start) * 1e9 / done;
	pthread_barrier_wait(&together);
	return NULL;
}

UNTRACED static void *measure_and_stay(void *result)
{
	measure(result);
	pthread_barrier_wait(&together);
	return NULL;
}

UNTRACED static void copy_lines(const char *path, const char *prefix, FILE *out)
{
	FILE *in = fopen(path, "r");
	char line[4096];

	if (!in)
		return;
	while (fgets(line, sizeof(line), in))
		if (!strncmp(line, prefix, strlen(prefix)))
			fputs(line + strlen(prefix), out);
	fclose(in);
}

int main(int argc, char **argv)
{
	pthread_t others[MAX_THREADS];
	double slowest = 0;
	int threads = 1;

	for (int flag; (flag = getopt(argc, argv, "k:t:s:wm")) != -1;) {
		if (flag == 't')
			threads = atoi(optarg);
		else if (flag == 's')
			seconds = atof(optarg);
		else if (flag == 'm')
			copy_lines("/proc/self/maps", "", stderr);
#ifdef __x86_64__
		else if (flag == 'k')
			loop = strcmp(optarg, "rdtsc") ? read_rdtscp : read_rdtsc;
#endif
		else if (flag != 'w' || puts("ready") < 0 || fflush(stdout) || getchar() == EOF)
			return 2;
	}
	if (argc - optind != 1 || threads < 1 || threads > MAX_THREADS)
		return 2;
	count = atol(argv[optind]);

	pthread_barrier_init(&together, NULL, threads);
	for (int i = 1; i < threads; i++)
		if (pthread_create(&others[i], NULL, measure_and_stay, &ns_per_call[i]))
			return 1;
	measure(&ns_per_call[0]);

	for (int i = 0; i < threads; i++)
		if (ns_per_call[i] > slowest)
			slowest = ns_per_call[i];
	printf("%f ", slowest);
	copy_lines("/proc/self/status", "VmHWM:", stdout);

	pthread_barrier_wait(&together);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	return 0;
}
