/*
 * An exception that untraced code catches, with libstdc++ shared and static.
 *
 * EXPECT main 1
 * EXPECT main/relay 100
 * EXPECT main/relay/fail 100
 * EXPECT main/recover 100
 * EXPECT main/next 100
 * ALSO FLAGS -static-libstdc++ -static-libgcc
 */
#include "case.h"

static volatile int recovered, followed;

FN void fail(int x)
{
	OPAQUE(x);
	if (x >= 0)
		throw x;
}

FN void relay(int x)
{
	fail(x);
}

FN void recover()
{
	recovered = recovered + 1;
}

FN void next()
{
	followed = followed + 1;
}

FN UNTRACED void shield(int x)
{
	try {
		relay(x);
	} catch (int) {
		recover();
	}
}

__attribute__((disable_tail_calls)) int main()
{
	for (int i = 0; i < 100; i++) {
		shield(i);
		next();
	}
	return VERDICT(recovered == 100 && followed == 100);
}
