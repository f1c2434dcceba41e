/* Memory that is reused for one chunk after another. Zero it, and free its bytes. */
#ifndef XP_LOGFMT_BUFFER_H
#define XP_LOGFMT_BUFFER_H

#include <stdbool.h>
#include <stdlib.h>

struct xp_buffer {
	void *bytes;
	size_t size;
	size_t capacity;
};

/* The contents are lost. Return: false if out of memory. */
static inline bool xp_buffer_resize(struct xp_buffer *buffer, size_t size)
{
	if (size > buffer->capacity || !buffer->bytes) {
		free(buffer->bytes);
		buffer->bytes = malloc(size ? size : 1);
		buffer->capacity = buffer->bytes ? size : 0;
	}
	buffer->size = buffer->bytes ? size : 0;
	return buffer->bytes;
}

#endif
