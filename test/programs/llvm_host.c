/* Plays a scenario of llvm_work.cpp, built as a shared object. */
void play(const char *scenario);

int main(int argc, char **argv)
{
	play(argv[argc - 1]);
	return 0;
}
