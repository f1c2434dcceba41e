/*
 * longjmp runs no exit sled, and lands in a traced frame or an untraced one.
 *
 * EXPECT main 1
 * EXPECT main/guard 1000
 * EXPECT main/guard/descend 1000
 * EXPECT main/guard/descend/leap 1000
 * EXPECT main/guard/recover 1000
 * EXPECT main/descend 1000
 * EXPECT main/descend/leap 1000
 * EXPECT main/recover 1000
 */
#include "case.h"

#include <setjmp.h>

static jmp_buf target;
static volatile int recovered;

FN static void leap(int really)
{
	OPAQUE(really);
	if (really)
		longjmp(target, 1);
}

FN static void descend(void)
{
	leap(1);
}

FN static void recover(void)
{
	recovered++;
}

FN static void guard(void)
{
	if (!setjmp(target))
		descend();
	recover();
}

UNTRACED FN static void untraced_guard(void)
{
	if (!setjmp(target))
		descend();
	recover();
}

FN int main(void)
{
	for (int i = 0; i < 1000; i++) {
		guard();
		untraced_guard();
	}
	return VERDICT(recovered == 2000);
}
