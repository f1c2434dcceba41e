#include <stdio.h>
#include <xray_preload.h>

__attribute__((noinline)) int square(int x)
{
	return x * x;
}

int main(void)
{
	int sum = 0;

	for (volatile int i = 1; i <= 3; i++)
		sum += square(i);
	printf("%d\n", sum);
	return 0;
}
