/* Built with -fxray-shared, as a library with the one function NAME. */
#include "case.h"

FN int NAME(int x)
{
	__xray_customevent(__func__, sizeof(__func__) - 1);
	return x + 1;
}
