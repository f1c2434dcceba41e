/*
 * A live program whose /proc has no executable and two threads, as one that is changing its root
 * can seem to have. control=1's thread must not take it for dead.
 *
 * EXPECT main 1
 * OPTIONS control=1
 * NATIVE the emulator answers for /proc/self/exe itself
 */
#include "case.h"

#include <sys/stat.h>
#include <unistd.h>

#define TWO_WAKINGS_US 450000

FN int main(void)
{
	static const char *const directories[] = { "proc", "proc/self", "proc/self/task",
						   "proc/self/task/1", "proc/self/task/2" };

	for (size_t i = 0; i < sizeof(directories) / sizeof(*directories); i++)
		mkdir(directories[i], 0700);
	if (chroot("."))
		return SKIP("this user may not call chroot");
	usleep(TWO_WAKINGS_US);
	return VERDICT(access("/proc/self/exe", F_OK) != 0);
}
