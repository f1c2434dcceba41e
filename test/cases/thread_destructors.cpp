/*
 * Traced code in thread_local destructors, in every round of key destructors, and in a static
 * object's destructor.
 *
 * EXPECT main 1
 * EXPECT worker 20
 * EXPECT in_thread_local 21
 * EXPECT in_key 80
 * EXPECT in_static 1
 */
#include "case.h"

#include <pthread.h>

static pthread_key_t key;
static volatile int calls;

FN void in_thread_local(int x)
{
	calls = calls + x;
}

FN void in_static(int x)
{
	calls = calls - x;
}

/* Setting the value again asks for another round, of which there are four. */
FN void in_key(void *value)
{
	pthread_setspecific(key, value);
}

template <void (*Last)(int)> struct Farewell {
	int touched = 0;

	UNTRACED ~Farewell()
	{
		Last(1);
		OPAQUE(touched);
	}
};

UNTRACED __attribute__((noinline)) static void touch()
{
	static thread_local Farewell<in_thread_local> local;
	static Farewell<in_static> global;

	local.touched = global.touched + 1;
}

FN void *worker(void *argument)
{
	touch();
	pthread_setspecific(key, &key);
	return argument;
}

__attribute__((disable_tail_calls)) int main()
{
	pthread_key_create(&key, in_key);
	touch();
	for (int i = 0; i < 20; i++) {
		pthread_t thread;

		if (pthread_create(&thread, nullptr, worker, nullptr) ||
		    pthread_join(thread, nullptr))
			return 2;
	}
	return VERDICT(calls == 20);
}
