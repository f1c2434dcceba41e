/* The modes that a program can register and select through xray_log_interface.h. */
#ifndef XP_PRELOAD_LLVM_API_LOGGING_H
#define XP_PRELOAD_LLVM_API_LOGGING_H

#include "preload/options/options.h"

/* Select the mode that xray_mode names. Context: start-up. */
void xp_logging_select(enum xp_llvm_mode mode);

#endif
