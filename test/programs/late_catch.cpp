/* Short calls die by a jump and by an exception, and their callers then sleep. */
#include "case.h"

#include <csetjmp>
#include <unistd.h>

#define NAP_US 100000
#define ROUNDS 10000

static jmp_buf target;

FN void leap(int really)
{
	OPAQUE(really);
	if (really)
		longjmp(target, 1); /* NOLINT(cert-err52-cpp) */
}

FN void fail(int really)
{
	OPAQUE(really);
	if (really)
		throw really;
}

FN void jumper(bool naps)
{
	if (!setjmp(target)) /* NOLINT(cert-err52-cpp) */
		leap(1);
	if (naps)
		usleep(NAP_US);
}

FN void catcher(bool naps)
{
	try {
		fail(1);
	} catch (int) {
		if (naps)
			usleep(NAP_US);
	}
}

int main()
{
	for (int i = 0; i <= ROUNDS; i++) {
		jumper(i == ROUNDS);
		catcher(i == ROUNDS);
	}
	return VERDICT(true);
}
