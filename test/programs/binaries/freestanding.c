/* Links for any CPU with no C library: every kind of sled that llvm-xray reads, and odd names. */
volatile int sink;

#define KEPT __attribute__((noinline, used))

KEPT int leaf(int x)
{
	return sink = x;
}

KEPT static int tail(int x)
{
	return leaf(x + 1);
}

KEPT __attribute__((xray_always_instrument, xray_log_args(1))) int logged(int x)
{
	return x ? tail(x) * 2 : sink;
}

int alias(int x) __attribute__((alias("leaf")));
int weak_alias(int x) __attribute__((weak, alias("logged")));

#define NAMED(function, name)                                                                      \
	KEPT void function(void) __asm__(name);                                                    \
	void function(void)                                                                        \
	{                                                                                          \
		sink = __LINE__;                                                                   \
	}

NAMED(keyword, "null")
NAMED(number, ".inf")
NAMED(dollar, "a$b")
NAMED(quote, "it's")
NAMED(accent, "größe")
NAMED(suffixed, "_Z4leafi.llvm.12")
NAMED(misspelt, "_Znot_mangled")

#ifdef EVENTS
KEPT void custom(const char *text, unsigned long size)
{
	__xray_customevent(text, size);
}
#endif

#ifdef TYPED_EVENTS
KEPT void typed(const char *text, unsigned long size)
{
	__xray_typedevent(3, text, size);
}
#endif
