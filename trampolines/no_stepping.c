/* For CPUs on which a program cannot single-step itself. */
#include "trampolines/cpu.h"

bool xp_cpu_pause_stepping(void)
{
	return false;
}

void xp_cpu_resume_stepping(void)
{
}
