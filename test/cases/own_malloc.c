/*
 * The program has a traced allocator of its own, which no event may enter again: not a thread's
 * first, which comes from inside it, not a buffer's turnover, and not a backtrace.
 *
 * EXPECT ~take 6000..6100
 * EXPECT main 1
 * ALSO OPTIONS backtrace=take
 */
#include "case.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define HEAD 16

static _Alignas(HEAD) char heap[8 << 20];
static atomic_size_t used;
static atomic_int reentries;
static __thread volatile int depth;

FN static void *take(size_t size)
{
	size_t *block =
		(size_t *)(heap + atomic_fetch_add(&used, (size + HEAD + HEAD - 1) & -HEAD));

	*block = size;
	return (char *)block + HEAD;
}

UNTRACED FN void *malloc(size_t size)
{
	reentries += depth++;

	void *block = take(size);

	depth--;
	return block;
}

UNTRACED FN void free(void *block)
{
	(void)block;
	reentries += depth;
}

UNTRACED FN void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

UNTRACED FN void *realloc(void *block, size_t size)
{
	void *moved = malloc(size);
	size_t old_size = block ? *(size_t *)((char *)block - HEAD) : 0;

	return block ? memcpy(moved, block, old_size < size ? old_size : size) : moved;
}

UNTRACED FN static void *allocate(void *argument)
{
	for (int i = 0; i < 2000; i++) {
		void *block = malloc(1);

		OPAQUE(block);
		free(block);
	}
	return argument;
}

FN int main(void)
{
	pthread_t thread;
	int status = -1;

	pthread_create(&thread, NULL, allocate, NULL);
	allocate(NULL);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		allocate(NULL);
		_exit(reentries);
	}
	wait(&status);
	return VERDICT(!reentries && !status);
}
