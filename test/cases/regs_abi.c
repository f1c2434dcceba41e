/*
 * Every way to pass and return a value, and errno, across buffer turnover. On x86-64:
 * xmm0-7, al (varargs), rax:rdx, xmm0:xmm1, st0, st0:st1, a hidden result pointer.
 *
 * ALSO OPTIONS clock=fast
 * ALSO OPTIONS clock=monotonic
 * EXPECT main 1
 * EXPECT dsum 25000
 * EXPECT vsum 25000
 * EXPECT wide 25000
 * EXPECT pair 25000
 * EXPECT x87 25000
 * EXPECT x87pair 25000
 * EXPECT big 25000
 *
 * All but main are roots on a second thread.
 */
#include "case.h"
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#ifdef __SIZEOF_INT128__
typedef __int128 two_words;
#else
typedef long long two_words;
#endif
#define WORD_BITS (8 * sizeof(long))
struct two {
	double a, b;
};
struct five {
	long v[5];
};
static int bad[8];

FN double dsum(double a, double b, double c, double d, double e, double f, double g, double h)
{
	return a + b + c + d + e + f + g + h;
}

FN double vsum(int n, ...)
{
	va_list ap;
	double s = 0;
	va_start(ap, n);
	while (n--)
		s += va_arg(ap, double);
	va_end(ap);
	return s;
}

FN two_words wide(long x)
{
	return (two_words)x << WORD_BITS | (x + 1);
}

FN struct two pair(double x)
{
	return (struct two){ x + 1, x + 2 };
}

FN long double x87(long double x)
{
	return x + 0x1p-40L;
}

FN _Complex long double x87pair(long double x)
{
	return __builtin_complex(x + 1, x + 2);
}

FN struct five big(long x)
{
	return (struct five){ { x, 0, 0, 0, x + 4 } };
}

UNTRACED static void *worker(void *arg)
{
	volatile int *err = &errno;
	for (long i = 1; i <= 25000; i++) {
		double d = i;
		*err = 777;
		bad[0] += dsum(d, d + 1, d + 2, d + 3, d + 4, d + 5, d + 6, d + 7) != 8 * d + 28;
		bad[1] += vsum(3, d, d + 1, d + 2) != 3 * d + 3;
		bad[2] += wide(i) != ((two_words)i << WORD_BITS | (i + 1));
		struct two p = pair(d);
		bad[3] += p.a != d + 1 || p.b != d + 2;
		bad[4] += x87(i) != i + 0x1p-40L;
		_Complex long double z = x87pair(i);
		bad[5] += __real__ z != i + 1 || __imag__ z != i + 2;
		bad[6] += big(i).v[4] != i + 4;
		bad[7] += *err != 777;
	}
	return arg;
}

FN int main(void)
{
	static const char *what[] = { "xmm", "varargs",	 "int128", "xmm-pair",
				      "x87", "x87-pair", "sret",   "errno" };
	pthread_t t;
	int n = 0;
	if (pthread_create(&t, 0, worker, 0) || pthread_join(t, 0))
		return 2;
	for (int i = 0; i < 8; i++)
		if (bad[i])
			n++, printf("%s wrong %d times\n", what[i], bad[i]);
	return VERDICT(!n);
}
