/*
 * Unwinding runs no exit sled. Dead frames must be closed, or depth leaks.
 *
 * ALSO CLANG 14
 * ALSO FLAGS -static-libstdc++ -static-libgcc
 * EXPECT main 1
 * EXPECT main/attempt 100
 * EXPECT main/attempt/relay 100
 * EXPECT main/attempt/relay/guarded 100
 * EXPECT main/attempt/relay/guarded/fail 100
 * EXPECT main/attempt/relay/guarded/release 100
 * EXPECT main/attempt/recover 100
 * EXPECT main/finish 1
 * UNWOUND fail 100
 * UNWOUND guarded 100
 * UNWOUND relay 100
 * UNWOUND attempt 0
 */
#include "case.h"

static int released, recovered;

FN void release()
{
	released++;
}
struct Guard {
	UNTRACED __attribute__((always_inline)) ~Guard()
	{
		release();
	}
};

FN void fail(int x)
{
	OPAQUE(x);
	if (x >= 0)
		throw x;
}

FN void guarded(int x)
{
	Guard g;
	fail(x);
}

FN void relay(int x)
{
	try {
		guarded(x);
	} catch (...) {
		throw;
	}
}

FN void recover(int x)
{
	recovered += x;
}

FN void attempt(int x)
{
	try {
		relay(x);
	} catch (int e) {
		recover(e);
	}
}

FN bool finish()
{
	return released == 100 && recovered == 4950;
}

__attribute__((disable_tail_calls)) int main()
{
	for (int i = 0; i < 100; i++)
		attempt(i);
	bool ok = finish();
	return VERDICT(ok);
}
