/* Builds with different HIDDEN names of one length have the same code and headers. */
__attribute__((noinline)) static int HIDDEN(int x)
{
	return x + 1;
}

int exported(int x)
{
	return HIDDEN(x) + 1;
}
