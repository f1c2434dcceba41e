/* A fixed call tree, with a tail call, twins for the linker to fold, and code for it to discard. */
#include <stdio.h>
#include <stdlib.h>

#define CALLED __attribute__((noinline))

static volatile int sink;

CALLED int leaf(int x)
{
	sink = x;
	return x + 1;
}

CALLED int twin_a(int x)
{
	return sink * x + 7;
}

CALLED int twin_b(int x)
{
	return sink * x + 7;
}

CALLED static int branch(int x)
{
	return leaf(x) + leaf(x + 1);
}

CALLED int maybe_tail(int x)
{
	return x & 1 ? leaf(x) : 0;
}

CALLED int twin_c(int x)
{
	return sink * x + 7;
}

int never_called(int x)
{
	return leaf(x) * 3;
}

int main(void)
{
	int sum = 0;

	for (volatile int i = 0; i < 10; i++)
		sum += branch(i) + maybe_tail(i);
	sum += twin_a(1);
	sum += twin_b(2);
	sum += twin_c(3);
	printf("%d\n", sum);
	return EXIT_SUCCESS;
}
