#include "cli/export/spool.h"

#include "cli/export/protobuf.h"
#include "cli/support/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define HELD_MAX ((size_t)2 * 1024 * 1024)

/* Part of a stream in the file: varints, and after them the place of the next piece. */
struct piece {
	uint64_t offset;
	uint64_t size; /* 0: there is none */
};

struct xp_spool_stream {
	struct xp_bytes held;
	struct piece first;
	struct piece last;
};

static const char *temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/var/tmp";
}

__attribute__((noreturn)) static void fail(void)
{
	xp_die("cannot use a temporary file in %s: %s (TMPDIR names another directory)",
	       temporary_directory(), strerror(errno));
}

static int create_file(void)
{
	char *path = xp_formatted("%s/xray-trace.XXXXXX", temporary_directory());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		fail();
	unlink(path);
	free(path);
	signal(SIGXFSZ, SIG_IGN);
	return fd;
}

static void write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t count =
			pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));

		if (count < 0)
			fail();
		done += (size_t)count;
	}
}

static void write_piece(struct xp_spool *spool, struct xp_spool_stream *stream)
{
	const struct piece piece = { spool->file_size, stream->held.size };
	const struct piece none = { 0 };

	if (!spool->file_size)
		spool->fd = create_file();
	xp_bytes_add(&stream->held, &none, sizeof(none));
	write_at(spool->fd, stream->held.bytes, stream->held.size, piece.offset);
	spool->file_size += stream->held.size;
	if (stream->last.size)
		write_at(spool->fd, &piece, sizeof(piece), stream->last.offset + stream->last.size);
	else
		stream->first = piece;
	stream->last = piece;
	free(stream->held.bytes);
	stream->held = (struct xp_bytes){ 0 };
}

void xp_spool_put(struct xp_spool *spool, uint32_t stream, uint64_t first, uint64_t second)
{
	struct xp_bytes *held;

	XP_RESERVE(spool->streams, spool->capacity, (size_t)stream + 1);
	held = &spool->streams[stream].held;
	spool->held -= held->size;
	xp_pb_varint(held, first);
	xp_pb_varint(held, second);
	spool->held += held->size;
	if (spool->held < HELD_MAX)
		return;
	for (size_t i = 0; i < spool->capacity; i++) {
		if (spool->streams[i].held.size)
			write_piece(spool, &spool->streams[i]);
	}
	spool->held = 0;
}

static uint64_t decode(const uint8_t *bytes, size_t *at)
{
	uint64_t value = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = bytes[(*at)++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

static void take_pairs(const uint8_t *bytes, size_t size,
		       void (*take)(void *context, uint64_t first, uint64_t second), void *context)
{
	for (size_t at = 0; at < size;) {
		uint64_t first = decode(bytes, &at);

		take(context, first, decode(bytes, &at));
	}
}

void xp_spool_read(struct xp_spool *spool, uint32_t stream,
		   void (*take)(void *context, uint64_t first, uint64_t second), void *context)
{
	struct xp_bytes buffer = { 0 };
	const struct xp_bytes *held;

	if (stream >= spool->capacity)
		return;
	for (struct piece piece = spool->streams[stream].first; piece.size;) {
		size_t size = piece.size + sizeof(piece);
		uint8_t *bytes = xp_bytes_room(&buffer, size);

		errno = EIO;
		if (pread(spool->fd, bytes, size, (off_t)piece.offset) != (ssize_t)size)
			fail();
		take_pairs(bytes, piece.size, take, context);
		memcpy(&piece, bytes + piece.size, sizeof(piece));
	}
	held = &spool->streams[stream].held;
	take_pairs(held->bytes, held->size, take, context);
	free(buffer.bytes);
}

void xp_spool_free(struct xp_spool *spool)
{
	for (size_t i = 0; i < spool->capacity; i++)
		free(spool->streams[i].held.bytes);
	free(spool->streams);
	if (spool->file_size)
		close(spool->fd);
}
