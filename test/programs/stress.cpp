/*
 * "stress SEED STEPS PLUGIN": threads take random steps among calls, exceptions, signals, forks,
 * short threads, plugin loads and repatching, while a timer interrupts them.
 * Prints how often each function was called, by the program's own count.
 */
#include "case.h"

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTIONS(X)                                                                               \
	X(leaf) X(descend) X(thrower) X(jumper) X(in_signal) X(in_child) X(visitor) X(plugin_run)
#define ENUMERATE(name) name##_calls,
#define COUNT(name)	counts[name##_calls].fetch_add(1, std::memory_order_relaxed)

enum {
	FUNCTIONS(ENUMERATE) FUNCTION_COUNT,
	THREADS = 3,
	PATCHING_FAILED = 3
};

static std::atomic<unsigned> *counts; /* shared with the children */
static std::atomic<int> failures;
static const char *plugin_path;
static long steps;
/* A child must not inherit a lock of the loader or of the unwinder. */
static pthread_rwlock_t no_fork = PTHREAD_RWLOCK_INITIALIZER;

FN void leaf()
{
	COUNT(leaf);
}

/* Not periodic: under emulation a handler can outlast the period, and then nothing else runs. */
UNTRACED FN void arm_timer()
{
	const itimerval soon = { { 0, 0 }, { 0, 300 } };

	setitimer(ITIMER_REAL, &soon, nullptr);
}

FN void in_signal(int signal)
{
	COUNT(in_signal);
	for (int i = 0; i < 30; i++)
		leaf();
	if (signal == SIGALRM)
		arm_timer();
}

FN void thrower(int value)
{
	COUNT(thrower);
	throw value;
}

FN void jumper(jmp_buf target)
{
	COUNT(jumper);
	longjmp(target, 1); /* NOLINT(cert-err52-cpp) */
}

FN void in_child()
{
	COUNT(in_child);
	for (int i = 0; i < 3000; i++)
		leaf();
}

FN void *visitor(void *argument)
{
	COUNT(visitor);
	return argument;
}

UNTRACED FN void run_child()
{
	int status = -1;

	pthread_rwlock_wrlock(&no_fork);

	const pid_t child = fork();

	if (!child) {
		in_child();
		_exit(0);
	}
	pthread_rwlock_unlock(&no_fork);
	failures += waitpid(child, &status, 0) != child || status;
}

UNTRACED FN void run_plugin()
{
	pthread_rwlock_rdlock(&no_fork);

	void *plugin = dlopen(plugin_path, RTLD_NOW);

	failures += reinterpret_cast<int (*)(int)>(dlsym(plugin, "plugin_run"))(1) != 3;
	COUNT(plugin_run);
	dlclose(plugin);
	pthread_rwlock_unlock(&no_fork);
}

UNTRACED FN void run_visitor()
{
	pthread_t thread;

	pthread_rwlock_rdlock(&no_fork);
	failures +=
		pthread_create(&thread, nullptr, visitor, nullptr) || pthread_join(thread, nullptr);
	pthread_rwlock_unlock(&no_fork);
}

/* LLVM's API switches every sled to the detour and back, and recording goes on through both. */
UNTRACED FN void run_repatch(bool on)
{
	pthread_rwlock_rdlock(&no_fork);

	void *function = dlsym(RTLD_DEFAULT, on ? "__xray_patch" : "__xray_unpatch");

	failures += !function || reinterpret_cast<int (*)()>(function)() == PATCHING_FAILED;
	pthread_rwlock_unlock(&no_fork);
}

UNTRACED FN void run_jump()
{
	jmp_buf target;

	if (!setjmp(target)) /* NOLINT(cert-err52-cpp) */
		jumper(target);
}

FN void descend(int depth, int choice) /* NOLINT(misc-no-recursion) */
{
	COUNT(descend);
	if (depth)
		descend(depth - 1, choice);
	else if (choice < 1)
		run_child();
	else if (choice < 4)
		run_plugin();
	else if (choice < 8)
		run_visitor();
	else if (choice < 20)
		thrower(choice);
	else if (choice < 30)
		run_jump();
	else if (choice < 40)
		raise(SIGUSR1);
	else if (choice < 46)
		run_repatch(choice == 40);
	else
		for (int i = 0; i < choice * 4; i++)
			leaf();
}

UNTRACED FN void *take_steps(void *seed)
{
	auto *state = static_cast<unsigned *>(seed);

	for (long i = 0; i < steps; i++) {
		const int depth = rand_r(state) % 12, choice = rand_r(state) % 100;

		try {
			descend(depth, choice);
		} catch (int thrown) {
			failures += thrown != choice;
		}
	}
	return nullptr;
}

UNTRACED int main(int argc, char **argv)
{
	struct sigaction action = {};
	pthread_t threads[THREADS];
	unsigned seeds[THREADS];
	sigset_t all;

	if (argc != 4)
		return 2;
	steps = strtol(argv[2], nullptr, 10);
	plugin_path = argv[3];
	counts = static_cast<std::atomic<unsigned> *>(
		mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	action.sa_handler = in_signal;
	action.sa_flags = SA_RESTART;
	sigaction(SIGUSR1, &action, nullptr);
	sigaction(SIGALRM, &action, nullptr);
	arm_timer();

	for (unsigned i = 0; i < THREADS; i++) {
		seeds[i] = static_cast<unsigned>(strtoul(argv[1], nullptr, 10)) * THREADS + i;
		failures += pthread_create(&threads[i], nullptr, take_steps, &seeds[i]);
	}
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, nullptr);
	for (const pthread_t thread : threads)
		pthread_join(thread, nullptr);

#define PRINT(name) printf(#name " %u\n", counts[name##_calls].load());
	FUNCTIONS(PRINT)
	return failures;
}
