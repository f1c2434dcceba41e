/* spawn COUNT PROGRAM [NAME=VALUE]...: mean seconds for PROGRAM to start and end. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	char *command[] = { argv[2], NULL };
	int count = atoi(argv[1]), status;
	struct timespec start, end;
	pid_t child;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < count; i++)
		if (posix_spawn(&child, command[0], NULL, NULL, command, argv + 3) ||
		    waitpid(child, &status, 0) != child || status)
			return 1;
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.9f\n", (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9) / count);
	return 0;
}
