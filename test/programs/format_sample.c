/* A little of everything that a trace can hold: the program behind test/fixtures/format/. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#define TRACED __attribute__((noinline, xray_always_instrument))

static volatile int sink;
static int rounds = 100;
static jmp_buf escape;
static ucontext_t home, away;
static char fibre_stack[1 << 16], signal_stack[1 << 16];

TRACED void leaf(void)
{
	sink++;
}

TRACED void tail_caller(void)
{
	sink++;
	leaf();
}

TRACED void jumper(void)
{
	if (sink)
		longjmp(escape, 1);
}

TRACED void catcher(void)
{
	if (!setjmp(escape))
		jumper();
	leaf();
	sink++;
}

TRACED void fibre(void)
{
	swapcontext(&away, &home);
	leaf();
	sink++;
}

TRACED void handler(int number)
{
	leaf();
	sink += number;
}

TRACED void *worker(void *argument)
{
	for (int i = 0; i < rounds; i++)
		tail_caller();
	return argument;
}

TRACED int main(int argc, char **argv)
{
	const stack_t stack = { .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) };
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
	pthread_t thread;

	if (argc > 1)
		rounds = atoi(argv[1]);
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	catcher();

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = fibre_stack, .ss_size = sizeof(fibre_stack) };
	away.uc_link = &home;
	makecontext(&away, fibre, 0);
	swapcontext(&home, &away);
	leaf();
	swapcontext(&home, &away);

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &action, NULL);
	return raise(SIGUSR1);
}
