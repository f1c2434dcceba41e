#include "preload/support/readable.h"

#include "patcher/sys.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

#define UNLIKELY_WORD 0x6b1d93a7

/* The kernel reads the word to compare it, and with no time to wait returns either way. */
static bool page_is_readable(uintptr_t page)
{
	static const long no_wait[2];

	return XP_SYSCALL(SYS_futex, page, FUTEX_WAIT_PRIVATE, UNLIKELY_WORD, no_wait) != -EFAULT;
}

size_t xp_readable_size(const void *bytes, size_t size)
{
	size_t readable = 0;

	while (readable < size) {
		uintptr_t at = (uintptr_t)bytes + readable;

		if (!page_is_readable(at - at % xp_page_size()))
			return readable;
		readable += xp_page_size() - at % xp_page_size();
	}
	return size;
}

size_t xp_copy_readable(void *to, const void *from, size_t size)
{
	size = xp_readable_size(from, size);
	memcpy(to, from, size);
	return size;
}
