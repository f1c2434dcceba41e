// usage: events SCENARIO. Arguments and events, sound and unsound.
#include "common.h"
#include <sys/mman.h>
#include <unistd.h>

#if __clang_major__ > 14
typedef size_t EventType;
#else
typedef uint16_t EventType;
#endif

// Their operands are in place, so even LLVM's runtime gets the right ones.
FN void typed(EventType type, const void *bytes, size_t size)
{
	__xray_typedevent(type, (const char *)bytes, size);
}

// Clang 14 crashes on this with a size_t.
FN void custom(const void *bytes, unsigned size)
{
	__xray_customevent((const char *)bytes, size);
}

// One, two and three operands need a move, which leaves the stack at either alignment.
FN void moved(long a, const char *text, size_t size, EventType type, const char *other,
	      size_t length)
{
	volatile long locals[4] = { a, a, a, a };

	__xray_typedevent(type, text, size);
	__xray_typedevent(type, other, size);
	__xray_typedevent(type, other, length);
	if (locals[0] != a || locals[1] != a || locals[2] != a || locals[3] != a)
		puts("the locals are damaged");
}

FN LOGS_ARGUMENT void request(long number)
{
	OPAQUE(number);
	custom("hello", 5);
	typed((EventType)0x123450007, "world", 5);
}

UNTRACED static void print_custom(void *text, size_t size)
{
	printf("custom %.*s\n", (int)size, (const char *)text);
}

// printf of a double needs an aligned stack.
UNTRACED static void print_typed(EventType type, const void *text, size_t size)
{
	printf("typed %zx %.*s %.1f\n", (size_t)type, (int)size, (const char *)text, size / 2.0);
}

UNTRACED static void sound()
{
	request(-2);
}

UNTRACED static void handled()
{
	SHOW(__xray_set_customevent_handler(print_custom));
	SHOW(__xray_set_typedevent_handler(print_typed));
	sound();
	__xray_patch();
	sound();
	SHOW(__xray_remove_customevent_handler());
	sound();
	SHOW(__xray_remove_typedevent_handler());
	sound();
}

UNTRACED static void misaligned()
{
	__xray_set_typedevent_handler(print_typed);
	__xray_patch();
	moved(7, "left", 4, 9, "rightmost", 5);
}

UNTRACED static void unsound()
{
	size_t page = sysconf(_SC_PAGESIZE), size = page + 65536;
	char *pages = (char *)mmap(nullptr, size + page, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memset(pages, 'x', size);
	mprotect(pages + size, page, PROT_NONE);
	typed(1, nullptr, 8);
	typed(2, (void *)3, 3);
	typed(3, (void *)-8, -1);
	typed(4, pages + size - 3, 100);
	typed(5, pages, 4096);
	typed(6, pages, 4097);
	typed(7, pages, -1);
	typed(8, pages, 0);
	custom(pages + size, -1);
}

UNTRACED int main(int, char **argv)
{
	static const Scenario scenarios[] = { { "sound", sound },
					      { "handled", handled },
					      { "misaligned", misaligned },
					      { "unsound", unsound } };

	return run(scenarios, argv[1]);
}
