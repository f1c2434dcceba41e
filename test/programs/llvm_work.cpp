/*
 * llvm_work SCENARIO [MODE CONFIG]
 *
 * Work with known call counts, for LLVM's modes. With WITH_LLVM_RUNTIME it can start MODE through
 * LLVM's API, and it logs events.
 */
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <xray_preload.h>

#define TRACED	 extern "C" __attribute__((noinline))
#define UNTRACED __attribute__((xray_never_instrument))

static const int ROUNDS = 3000;
static ucontext_t home, fibres[2];

/* Keeps the call before it from being a tail call, or from being left out. */
#define BARRIER() __asm__ volatile("" ::: "memory")

TRACED void leaf()
{
	BARRIER();
}

TRACED void tail()
{
	[[clang::musttail]] return leaf();
}

TRACED __attribute__((xray_always_instrument, xray_log_args(1))) void with_argument(long value)
{
	__asm__ volatile("" ::"r"(value));
/* LLVM 14's FDR mode crashes on this event. */
#if defined(WITH_LLVM_RUNTIME) && __clang_major__ > 14
	__xray_customevent("it's here", 9);
#endif
	BARRIER();
}

TRACED void recurse(int depth)
{
	depth > 1 ? recurse(depth - 1) : leaf();
	BARRIER();
}

TRACED void nap()
{
	usleep(20000);
	BARRIER();
}

TRACED void plain()
{
	for (long i = 0; i < ROUNDS; i++) {
		leaf();
		if (i % 100 == 0) {
			tail();
			recurse(3);
			with_argument(i + 7);
		}
	}
	BARRIER();
}

TRACED void *worker(void *)
{
	plain();
	plain();
	return nullptr;
}

TRACED void threads()
{
	pthread_t workers[5];

	for (pthread_t &thread : workers)
		pthread_create(&thread, nullptr, worker, nullptr);
	for (pthread_t thread : workers)
		pthread_join(thread, nullptr);
	BARRIER();
}

TRACED void thrower(bool really)
{
	if (really)
		throw 1;
	BARRIER();
}

TRACED void relay(bool really)
{
	thrower(really);
	BARRIER();
}

TRACED void exceptions()
{
	for (int i = 0; i < 20; i++) {
		try {
			relay(i % 2);
		} catch (int) {
			leaf();
		}
	}
	BARRIER();
}

TRACED void yield(int self)
{
	swapcontext(&fibres[self], &home);
	BARRIER();
}

TRACED void fibre(int self)
{
	for (int i = 0; i < 10; i++)
		yield(self);
	BARRIER();
}

TRACED void resume(int other)
{
	swapcontext(&home, &fibres[other]);
	BARRIER();
}

UNTRACED static void make_fibres()
{
	static char stacks[2][1 << 18];

	for (int i = 0; i < 2; i++) {
		getcontext(&fibres[i]);
		fibres[i].uc_stack = { stacks[i], 0, sizeof(stacks[i]) };
		fibres[i].uc_link = &home;
		makecontext(&fibres[i], reinterpret_cast<void (*)()>(fibre), 1, i);
	}
}

TRACED void switching()
{
	make_fibres();
	for (int i = 0; i < 22; i++)
		resume(i % 2);
	BARRIER();
}

TRACED void *borrower(void *)
{
	resume(0);
	return nullptr;
}

TRACED void moving()
{
	pthread_t thread;

	make_fibres();
	resume(0);
	pthread_create(&thread, nullptr, borrower, nullptr);
	pthread_join(thread, nullptr);
	resume(0);
	BARRIER();
}

TRACED pid_t split()
{
	pid_t child = fork();

	BARRIER();
	return child;
}

/* The child's first event is a return, and its threads fill their buffers before it does. */
TRACED void forking()
{
	leaf();
	if (split()) {
		wait(nullptr);
		return;
	}
	nap();
	threads();
	exit(0);
}

TRACED void part()
{
	if (split())
		wait(nullptr);
	leaf();
	BARRIER();
}

TRACED void both_return()
{
	part();
	leaf();
	BARRIER();
}

TRACED void brief_then_long()
{
	for (int i = 0; i < 100; i++)
		leaf();
	nap();
	BARRIER();
}

TRACED void deep()
{
	recurse(100);
	BARRIER();
}

TRACED void marking()
{
	xray_preload_mark("halfway");
	BARRIER();
}

TRACED void leaving()
{
	leaf();
	_exit(0);
}

extern "C" UNTRACED void play(const char *scenario)
{
	static const struct {
		const char *name;
		void (*run)();
	} scenarios[] = {
		{ "plain", plain },
		{ "threads", threads },
		{ "exceptions", exceptions },
		{ "switching", switching },
		{ "moving", moving },
		{ "forking", forking },
		{ "both_return", both_return },
		{ "brief_then_long", brief_then_long },
		{ "deep", deep },
		{ "leaving", leaving },
		{ "marking", marking },
	};

	for (const auto &known : scenarios)
		if (strstr(scenario, known.name))
			known.run();
}

#ifdef WITH_LLVM_RUNTIME
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

UNTRACED static void play_in_mode(const char *scenario, const char *mode, const char *config)
{
	__xray_log_select_mode(mode);
	__xray_log_init_mode(mode, config);
	__xray_patch();
	play(scenario);
	__xray_log_finalize();
	__xray_log_flushLog();
}
#endif

UNTRACED int main(int argc, char **argv)
{
#ifdef WITH_LLVM_RUNTIME
	if (argc == 4) {
		play_in_mode(argv[1], argv[2], argv[3]);
		return 0;
	}
#endif
	if (getenv("BRIEF_CALL_FIRST"))
		leaf();
	play(argv[argc - 1]);
	return 0;
}
