// usage: takeover SCENARIO. It has LLVM's runtime log some of its calls.
#include "common.h"
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

FN void step()
{
	__asm__ volatile("");
}

FN void other()
{
	__asm__ volatile("");
}

FN void switch_on(int32_t id)
{
	__xray_log_select_mode("xray-basic");
	__xray_log_init_mode("xray-basic", "func_duration_threshold_us=0");
	id ? __xray_patch_function(id) : __xray_patch();
}

UNTRACED static void repeat(int count)
{
	while (count--)
		step(), other();
}

FN void serve(int32_t id)
{
	repeat(2);
	switch_on(id);
	repeat(3);
	id ? __xray_unpatch_function(id) : __xray_unpatch();
	repeat(4);
}

// Started through the API, LLVM's basic mode writes only when a thread ends.
UNTRACED static void *serve_and_end(void *id)
{
	serve((intptr_t)id);
	return nullptr;
}

UNTRACED static void serve_on_thread(intptr_t id)
{
	pthread_t thread;

	pthread_create(&thread, nullptr, serve_and_end, (void *)id);
	pthread_join(thread, nullptr);
}

UNTRACED static void everything()
{
	serve_on_thread(0);
}

UNTRACED static void one_function()
{
	serve_on_thread(id_of((void *)step));
}

// As a hooking library does. That is no reason to give the sleds up.
UNTRACED static void own_mprotect()
{
	uintptr_t page = sysconf(_SC_PAGESIZE);

	SHOW(mprotect((void *)((uintptr_t)step & -page), page, PROT_READ | PROT_WRITE | PROT_EXEC));
	repeat(2);
}

UNTRACED int main(int, char **argv)
{
	static const Scenario scenarios[] = { { "everything", everything },
					      { "one_function", one_function },
					      { "own_mprotect", own_mprotect } };

	return run(scenarios, argv[1]);
}
