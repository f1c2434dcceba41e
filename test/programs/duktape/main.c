/*
 * duktape [-c COUNTS] [-t THREADS] [-n] SCRIPT ROUNDS
 *
 * Runs SCRIPT's work(ROUNDS, throwing) in Duktape and prints the result. The engine is unchanged,
 * but every run makes the same calls.
 *
 *   -c  count entries with a handler under LLVM's runtime, and write "ADDRESS COUNT" lines
 *   -t  run that many engines at once
 *   -n  throw no errors, for tracers that cannot follow longjmp
 */
#include <duktape.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define UNTRACED      __attribute__((xray_never_instrument))
#define MAX_FUNCTIONS 8192
#define MAX_THREADS   16
#define HEAP_ADDRESS  0x30000000u
#define HEAP_SIZE     0x10000u

__attribute__((weak)) int __xray_set_handler(void (*handler)(int32_t id, int kind));
__attribute__((weak)) int __xray_patch(void);
__attribute__((weak)) uintptr_t __xray_function_address(int32_t id);
int main(int argc, char **argv);

static char script[65536];
static int rounds;
static bool throwing = true;
static unsigned long entries[MAX_FUNCTIONS];

/* The engine seeds its hashes and its quicksort with the time and the address of its heap. */
UNTRACED int gettimeofday(struct timeval *restrict tv, void *restrict tz)
{
	(void)tz;
	*tv = (struct timeval){ .tv_sec = 1000000000 };
	return 0;
}

/* The first allocation is the heap itself. */
UNTRACED static void *allocate(void *context, duk_size_t size)
{
	static atomic_uint heaps;
	void **heap = context;

	if (*heap)
		return malloc(size);

	uintptr_t address = HEAP_ADDRESS + HEAP_SIZE * heaps++;

	*heap = mmap((void *)address, HEAP_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return *heap == MAP_FAILED || size > HEAP_SIZE ? NULL : *heap;
}

UNTRACED static void *reallocate(void *context, void *block, duk_size_t size)
{
	(void)context;
	return realloc(block, size);
}

UNTRACED static void release(void *context, void *block)
{
	if (block != *(void **)context)
		free(block);
}

__attribute__((noinline)) static void *run_script(void *unused)
{
	void *heap = NULL;
	duk_context *engine = duk_create_heap(allocate, reallocate, release, &heap, NULL);

	if (!engine)
		exit(EXIT_FAILURE);
	duk_eval_string_noresult(engine, script);
	duk_get_global_string(engine, "work");
	duk_push_int(engine, rounds);
	duk_push_boolean(engine, throwing);
	duk_call(engine, 2);
	puts(duk_to_string(engine, -1));
	duk_destroy_heap(engine);
	return unused;
}

UNTRACED static void count_entry(int32_t id, int kind)
{
	if (kind == 0 && id < MAX_FUNCTIONS)
		entries[id]++;
}

#ifdef __arm__
/* LLVM's patch breaks tail calls through ip and conditional returns. Counting needs neither. */
UNTRACED static void unpatch_exits(void)
{
	extern const struct __attribute__((packed)) sled {
		int32_t offset, function;
		uint8_t kind, rest[7];
	} __start_xray_instr_map[], __stop_xray_instr_map[];
	const uint32_t branch_over_sled = 0xea000005;
	size_t page = getpagesize();

	for (const struct sled *at = __start_xray_instr_map; at < __stop_xray_instr_map; at++) {
		uintptr_t code = (uintptr_t)at + at->offset;

		if (!at->kind)
			continue;
		mprotect((void *)(code & -page), page, PROT_READ | PROT_WRITE | PROT_EXEC);
		*(uint32_t *)code = branch_over_sled;
		__builtin___clear_cache((char *)code, (char *)code + 4);
	}
}
#else
UNTRACED static void unpatch_exits(void)
{
}
#endif

UNTRACED static bool start_counting(void)
{
	if (!__xray_patch || !__xray_set_handler(count_entry) || __xray_patch() != 1)
		return false;
	unpatch_exits();
	return true;
}

/* Addresses count from main, which is already running when the handler is set. */
UNTRACED static bool write_counts(const char *path)
{
	FILE *out = fopen(path, "w");

	if (!out)
		return false;
	for (int id = 0; id < MAX_FUNCTIONS; id++)
		if (entries[id])
			fprintf(out, "%td %lu\n",
				(ptrdiff_t)(__xray_function_address(id) - (uintptr_t)main),
				entries[id]);
	return !fclose(out);
}

UNTRACED static bool read_script(const char *path)
{
	FILE *in = fopen(path, "r");

	if (!in)
		return false;

	size_t size = fread(script, 1, sizeof(script) - 1, in);

	return !fclose(in) && size;
}

int main(int argc, char **argv)
{
	pthread_t others[MAX_THREADS];
	const char *counts = NULL;
	int threads = 1;

	for (int flag; (flag = getopt(argc, argv, "c:t:n")) != -1;) {
		if (flag == 'c')
			counts = optarg;
		else if (flag == 't')
			threads = atoi(optarg);
		else if (flag == 'n')
			throwing = false;
		else
			return 2;
	}
	if (argc - optind != 2 || threads < 1 || threads > MAX_THREADS ||
	    !read_script(argv[optind])) {
		fputs("usage: duktape [-c COUNTS] [-t THREADS] [-n] SCRIPT ROUNDS\n", stderr);
		return 2;
	}
	rounds = atoi(argv[optind + 1]);

	if (counts && !start_counting()) {
		fputs("-c needs LLVM's runtime\n", stderr);
		return 1;
	}

	for (int i = 1; i < threads; i++)
		if (pthread_create(&others[i], NULL, run_script, NULL))
			return 1;
	run_script(NULL);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	return counts && !write_counts(counts);
}
