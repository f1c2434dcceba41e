/*
 * On ARM, ip holds the target of relay's tail call and the flags are live at store's
 * conditional return, whose sled runs even when the return is not taken. On AArch64 with
 * -mbranch-protection=standard, x16 holds the target. LLVM's runtime breaks all three.
 *
 * ALSO CLANG 14
 * ALSO CLANG 19
 * ALSO[aarch64] CLANG 14; FLAGS -mbranch-protection=standard
 * ALSO[aarch64] CLANG 19; FLAGS -mbranch-protection=standard
 * ALSO[aarch64] CLANG 22; FLAGS -mbranch-protection=standard
 * EXPECT main 1
 * EXPECT main/relay 100
 * EXPECT main/weigh 100
 * EXPECT main/store 100
 * UNWOUND * 0
 */
#include "case.h"

typedef int Weigh(int, int, int, int);

FN int weigh(int a, int b, int c, int d)
{
	return a + 2 * b + 3 * c + 4 * d;
}

TAIL int relay(int a, int b, int c, int d, Weigh *f)
{
	return f(a, b, c, d);
}

TAIL void store(int *p, int a)
{
	if (a == 3)
		return;
	p[0] = a, p[5] = a, p[9] = a * a, p[17] = a + 1, p[33] = 4;
}

FN int main(void)
{
	int wrong = 0, cells[40] = { 0 };
	Weigh *f = weigh;
	for (int i = 0; i < 100; i++) {
		int a = 3 + (i & 1);
		OPAQUE(f);
		OPAQUE(a);
		wrong += relay(1, 2, 3, 4, f) != 30;
		cells[33] = 0;
		store(cells, a);
		wrong += cells[33] != (a == 3 ? 0 : 4);
	}
	return VERDICT(!wrong);
}
