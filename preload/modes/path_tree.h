/*
 * A tree of call paths, whose nodes lie in XP_CHUNK_PROFILE chunks: mapped ones where the file
 * allows, so that it is always up to date. Context: inside the gate, its thread locked.
 */
#ifndef XP_PRELOAD_MODES_PATH_TREE_H
#define XP_PRELOAD_MODES_PATH_TREE_H

#include "logfmt/format.h"
#include "preload/modes/snapshot.h"

/* Of all a process's trees together. */
#define XP_PATHS_MAX (1u << 22)

struct xp_path_tree {
	struct xp_profile_chunk *first;
	struct xp_profile_chunk *last;
	struct xp_profile_node **nodes; /* by number; nodes[0] is not in the file */
	uint32_t count;
	uint32_t capacity; /* of nodes[] */
	uint32_t *slots;   /* a hash table of node numbers, with twice that capacity */
	uint32_t shift;
	bool is_full;
	struct xp_profile_node outside; /* takes the time in which no call is open */
};

/* A trace was opened. */
void xp_path_trees_open(void);

/* Return: 0 or a negative errno, having said why. */
int xp_path_tree_create(struct xp_path_tree *tree);
void xp_path_tree_free(struct xp_path_tree *tree);

/* Return: the new node's number, or 0, having said why. */
uint32_t xp_path_tree_add(struct xp_path_tree *tree, uint32_t parent, uint32_t function_id);

/* Append its chunks as they are now. */
void xp_path_tree_write(const struct xp_path_tree *tree, struct xp_snapshot *snapshot);

/* Return: the slot that holds the path's number, or else 0. */
static inline uint32_t *xp_path_tree_slot(const struct xp_path_tree *tree, uint32_t parent,
					  uint32_t function_id)
{
	uint32_t slot = (parent * 0x85ebca6bu + function_id) * 0x9e3779b1u >> tree->shift;

	for (;; slot = (slot + 1) & (2 * tree->capacity - 1)) {
		const struct xp_profile_node *node = tree->nodes[tree->slots[slot]];

		if ((node->parent == parent && node->function_id == function_id) ||
		    !tree->slots[slot])
			return &tree->slots[slot];
	}
}

#endif
