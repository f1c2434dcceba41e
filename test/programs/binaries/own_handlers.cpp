// Has LLVM's runtime patch over whatever is there, and prints what its handlers get.
#include <cstdio>
#include <xray/xray_interface.h>

static int calls;

[[clang::xray_never_instrument]] static void count(int32_t, XRayEntryType)
{
	calls++;
}

[[clang::xray_never_instrument]] static void print(void *text, size_t size)
{
	printf("%.*s\n", (int)size, (const char *)text);
}

__attribute__((noinline)) void emit(const char *text, size_t size)
{
	__xray_customevent(text, size);
}

[[clang::xray_never_instrument]] int main()
{
	__xray_set_handler(count);
	__xray_set_customevent_handler(print);
	emit("before", 6);
	__xray_patch();
	emit("during", 6);
	__xray_unpatch();
	emit("after", 5);
	printf("%d\n", calls);
}
