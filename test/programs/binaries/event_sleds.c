/* Event sleds that are wrong as compiled: their moves collide, or they push over locals. */
#include <stddef.h>

#define CALLED __attribute__((noinline))

#ifdef OWN_HOOKS
/* They satisfy the linker, and must never be reached. */
__attribute__((xray_never_instrument)) void __xray_CustomEvent(void)
{
	__builtin_trap();
}

void __xray_TypedEvent(void) __attribute__((alias("__xray_CustomEvent")));
#endif

/* Clang 14 keeps the locals in the red zone. It crashes on most custom events. */
CALLED int keeps_locals(const char *text, size_t size)
{
	volatile long locals[4] = { 1, 2, 3, 4 };

	__xray_typedevent(1, text, size);
	return locals[0] == 1 && locals[1] == 2 && locals[2] == 3 && locals[3] == 4;
}

#if __clang_major__ > 14
CALLED void swapped(size_t size, const char *text)
{
	__xray_customevent(text, size);
}

CALLED void shifted(const char *text, size_t size)
{
	__xray_typedevent(3, text, size);
}
#endif

int main(void)
{
#if __clang_major__ > 14
	swapped(5, "first payload");
	shifted("second payload", 6);
#endif
	return !keeps_locals("third payload", 5);
}
