#include "preload/modes/path_tree.h"

#include "patcher/sys.h"
#include "preload/file/output.h"
#include "preload/support/process.h"
#include "preload/support/say.h"

#include <errno.h>
#include <stdatomic.h>

#define FIRST_CAPACITY 256
#define CHUNK_MAX      (1u << 20)

static atomic_uint paths;

void xp_path_trees_open(void)
{
	paths = 0;
}

static size_t index_size(uint32_t capacity)
{
	return capacity * (sizeof(struct xp_profile_node *) + 2 * sizeof(uint32_t));
}

static uint32_t room_in(const struct xp_profile_chunk *chunk)
{
	return (uint32_t)((chunk->chunk.size - sizeof(*chunk)) / sizeof(*chunk->nodes));
}

static int grow_index(struct xp_path_tree *tree)
{
	uint32_t capacity = tree->capacity ? 2 * tree->capacity : FIRST_CAPACITY;
	struct xp_profile_node **nodes =
		(struct xp_profile_node **)xp_pages_alloc(index_size(capacity));

	if (!nodes)
		return xp_output_fail(XP_FAULT_MEMORY, -ENOMEM);

	nodes[0] = &tree->outside;
	for (uint32_t number = 1; number <= tree->count; number++)
		nodes[number] = tree->nodes[number];
	xp_pages_free((void *)tree->nodes, index_size(tree->capacity));
	tree->nodes = nodes;
	tree->slots = (uint32_t *)(nodes + capacity);
	tree->capacity = capacity;
	tree->shift = (uint32_t)__builtin_clz(capacity);
	for (uint32_t number = 1; number <= tree->count; number++)
		*xp_path_tree_slot(tree, nodes[number]->parent, nodes[number]->function_id) =
			number;
	return 0;
}

static int add_chunk(struct xp_path_tree *tree)
{
	size_t size = tree->last ? 2 * (size_t)tree->last->chunk.size : xp_page_size();

	size = size < CHUNK_MAX ? size : CHUNK_MAX;

	struct xp_profile_chunk *chunk = xp_pages_alloc(size);

	if (!chunk)
		return xp_output_fail(XP_FAULT_MEMORY, -ENOMEM);

	int error = xp_output_is_mapped() ? xp_output_map(chunk, size) : 0;

	if (error) {
		xp_pages_free(chunk, size);
		return error;
	}
	chunk->chunk = xp_chunk_make(XP_CHUNK_PROFILE, (uint32_t)size);
	chunk->pid = xp_process_id();
	chunk->tree = tree->first ? tree->first->tree : xp_output_new_stream();
	chunk->first_node = tree->count + 1;
	tree->first = tree->first ? tree->first : chunk;
	tree->last = chunk;
	return 0;
}

int xp_path_tree_create(struct xp_path_tree *tree)
{
	int error = grow_index(tree);

	return error ? error : add_chunk(tree);
}

/* Every chunk but the last is full, so the next one holds the node that follows. */
static struct xp_profile_chunk *chunk_after(const struct xp_path_tree *tree,
					    const struct xp_profile_chunk *chunk)
{
	if (chunk == tree->last)
		return NULL;
	return (struct xp_profile_chunk *)tree->nodes[chunk->first_node + room_in(chunk)] - 1;
}

void xp_path_tree_free(struct xp_path_tree *tree)
{
	for (struct xp_profile_chunk *chunk = tree->first, *next; chunk; chunk = next) {
		next = chunk_after(tree, chunk);
		xp_pages_free(chunk, chunk->chunk.size);
	}
	xp_pages_free((void *)tree->nodes, index_size(tree->capacity));
}

static bool make_room(struct xp_path_tree *tree)
{
	uint32_t number = ++paths;

	if (number == XP_PATHS_MAX + 1)
		xp_say("the profile has reached its limit of %u call paths; calls on further paths "
		       "are counted as lost, and their time as their caller's",
		       XP_PATHS_MAX);
	return number <= XP_PATHS_MAX && (tree->count + 1 < tree->capacity || !grow_index(tree)) &&
	       (tree->last->node_count < room_in(tree->last) || !add_chunk(tree));
}

uint32_t xp_path_tree_add(struct xp_path_tree *tree, uint32_t parent, uint32_t function_id)
{
	tree->is_full = tree->is_full || !make_room(tree);
	if (tree->is_full)
		return 0;

	struct xp_profile_chunk *chunk = tree->last;
	struct xp_profile_node *node = &chunk->nodes[chunk->node_count];

	*node = (struct xp_profile_node){ parent, function_id, .min_ticks = UINT64_MAX };
	__atomic_store_n(&chunk->node_count, chunk->node_count + 1, __ATOMIC_RELEASE);
	*xp_path_tree_slot(tree, parent, function_id) = ++tree->count;
	tree->nodes[tree->count] = node;
	return tree->count;
}

void xp_path_tree_write(const struct xp_path_tree *tree, struct xp_snapshot *snapshot)
{
	for (const struct xp_profile_chunk *chunk = tree->first; chunk;
	     chunk = chunk_after(tree, chunk)) {
		struct xp_profile_chunk head = *chunk;
		size_t size = head.node_count * sizeof(*chunk->nodes);

		head.chunk = xp_chunk_make(XP_CHUNK_PROFILE, (uint32_t)(sizeof(head) + size));
		xp_snapshot_append(snapshot, &head, sizeof(head), chunk->nodes, size);
	}
}
