// Functions to choose from by glob. Prints a sum, and with an argument calls into that plugin.
#include <cstdio>
#include <dlfcn.h>

#define KEEP __attribute__((noinline))

static volatile int sum;

namespace db
{
KEEP void get(int key)
{
	sum = sum + key;
}

KEEP void get(int key, char)
{
	sum = sum + key;
}

template <typename T> KEEP T put(T value)
{
	sum = sum + 1;
	return value;
}
} // namespace db

extern "C" KEEP void handle_request()
{
	db::get(1);
	db::get(2, 'x');
	int stored = db::put(3);

	sum = sum + stored;
}

int main(int argc, char **argv)
{
	handle_request();
	if (argc > 1)
		reinterpret_cast<void (*)()>(dlsym(dlopen(argv[1], RTLD_NOW), "plugin_run"))();
	std::printf("%d\n", sum);
}
