/* LLVM's FDR mode starts only through its API. Linked into a program, this does so on request. */
#include <stdlib.h>

#define UNTRACED __attribute__((xray_never_instrument))

int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *options);
int __xray_patch(void);

/* LLVM's archives come first on the link line, so the mode is registered by now. */
UNTRACED __attribute__((constructor)) static void start(void)
{
	const char *options = getenv("START_FDR");
	const int initialized = 2;

	if (!options)
		return;
	if (__xray_log_select_mode("xray-fdr") ||
	    __xray_log_init_mode("xray-fdr", options) != initialized || __xray_patch() != 1)
		abort();
}
