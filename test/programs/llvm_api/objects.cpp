// usage: objects SCENARIO PLUGIN. It needs clang 22, and is linked with two more such libraries.
#include "common.h"
#include <dlfcn.h>

extern "C" int first(int), second(int);

// For the linter, whose headers are older.
#if __clang_major__ < 22
extern "C" {
size_t __xray_num_objects(), __xray_max_function_id_in_object(int32_t);
uintptr_t __xray_function_address_in_object(int32_t, int32_t);
int32_t __xray_pack_id(int32_t, int32_t);
int32_t __xray_unpack_function_id(int32_t), __xray_unpack_object_id(int32_t);
XRayPatchingStatus __xray_patch_object(int32_t), __xray_unpatch_object(int32_t);
XRayPatchingStatus __xray_patch_function_in_object(int32_t, int32_t);
XRayPatchingStatus __xray_unpatch_function_in_object(int32_t, int32_t);
}
#endif

static const char *plugin_path;

FN void work()
{
	int result = first(1) + second(2);

	OPAQUE(result);
}

UNTRACED static void print_event(void *text, size_t size)
{
	printf("event %.*s\n", (int)size, (const char *)text);
}

UNTRACED static void list_objects(int32_t loaded)
{
	SHOW(__xray_num_objects());
	for (int32_t object = 0; object <= (int32_t)__xray_num_objects(); object++)
		SHOW(__xray_max_function_id_in_object(object));
	for (int32_t object = 1; object < loaded; object++) {
		Dl_info info;

		dladdr((void *)__xray_function_address(__xray_pack_id(1, object)), &info);
		puts(info.dli_sname);
		SHOW(__xray_function_address_in_object(1, object) == (uintptr_t)info.dli_saddr);
		SHOW(__xray_function_address_in_object(9, object));
	}
}

UNTRACED static void linked()
{
	list_objects(3);
	SHOW(__xray_pack_id(0x1234567, 0x102));
	SHOW(__xray_unpack_function_id(-1));
	SHOW(__xray_unpack_object_id(-1));
	SHOW(__xray_function_address_in_object(1, 7));
	__xray_set_handler(print_call);
	__xray_set_customevent_handler(print_event);
	for (int32_t object = 0; object <= 3; object++) {
		SHOW(__xray_patch_object(object));
		work();
		SHOW(__xray_unpatch_object(object));
		SHOW(__xray_patch_function_in_object(1, object));
		work();
		SHOW(__xray_unpatch_function(__xray_pack_id(1, object)));
	}
	SHOW(__xray_patch());
	SHOW(__xray_unpatch_function_in_object(1, 2));
	work();
}

UNTRACED static void reloaded()
{
	__xray_set_handler(print_call);
	for (int32_t object = 3; object < 5; object++) {
		void *plugin = dlopen(plugin_path, RTLD_NOW);
		int (*function)(int) = (int (*)(int))dlsym(plugin, "plugin");

		function(1);
		list_objects(3);
		SHOW(__xray_patch());
		function(2);
		dlclose(plugin);
		SHOW(__xray_patch_object(object));
		SHOW(__xray_patch_function_in_object(1, object));
		SHOW(__xray_max_function_id_in_object(object));
		SHOW(__xray_patch());
	}
}

UNTRACED static void many_loads()
{
	for (int i = 0; i < 260; i++)
		dlclose(dlopen(plugin_path, RTLD_NOW));
	SHOW(__xray_num_objects());
}

UNTRACED static void logged()
{
	__xray_log_select_mode("xray-basic");
	__xray_log_init_mode("xray-basic", "func_duration_threshold_us=0");
	__xray_patch_object(1);
	work();
}

UNTRACED int main(int, char **argv)
{
	static const Scenario scenarios[] = { { "linked", linked },
					      { "reloaded", reloaded },
					      { "many_loads", many_loads },
					      { "logged", logged } };

	plugin_path = argv[2];
	return run(scenarios, argv[1]);
}
