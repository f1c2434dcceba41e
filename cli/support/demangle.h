#ifndef XP_CLI_SUPPORT_DEMANGLE_H
#define XP_CLI_SUPPORT_DEMANGLE_H

#include <stdbool.h>

/* Return: the C++ or Rust name, allocated; NULL if @symbol is not a mangled one. */
char *xp_demangled(const char *symbol, bool with_parameters);

#endif
