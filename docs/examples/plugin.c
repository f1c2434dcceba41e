/* A plugin for server.c. */
int filter(int request);

int filter(int request)
{
	return request | 1;
}
