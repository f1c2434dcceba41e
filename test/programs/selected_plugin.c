/* Loaded by selected.cpp. */
static volatile int count;

__attribute__((noinline)) static void plugin_step(void)
{
	count++;
}

void plugin_run(void);

void plugin_run(void)
{
	plugin_step();
	count++;
}
