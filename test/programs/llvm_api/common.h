// For programs that use LLVM's API, and print all that they get from it.
#ifndef LLVM_API_COMMON_H
#define LLVM_API_COMMON_H

#include <string.h>
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

// Last, as it defines TAIL.
#include "case.h"

#define LOGS_ARGUMENT __attribute__((xray_always_instrument, xray_log_args(1)))
#define SHOW(call)    show(#call, (long)(call))

struct Scenario {
	const char *name;
	void (*run)();
};

UNTRACED static inline void show(const char *call, long result)
{
	printf("%s = %ld\n", call, result);
}

UNTRACED static inline void print_call(int32_t id, XRayEntryType type)
{
	printf("call %x %d\n", id, type);
}

UNTRACED static inline int32_t id_of(void *function)
{
	for (size_t id = 1; id <= __xray_max_function_id(); id++)
		if (__xray_function_address(id) == (uintptr_t)function)
			return id;
	return 0;
}

template <size_t count> UNTRACED int run(const Scenario (&scenarios)[count], const char *name)
{
	for (const Scenario &scenario : scenarios)
		if (!strcmp(scenario.name, name))
			return scenario.run(), 0;
	return 2;
}

#endif
