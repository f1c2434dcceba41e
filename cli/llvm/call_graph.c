#include "cli/llvm/call_graph.h"

#include "cli/analysis/call_tree.h"
#include "cli/llvm/view.h"
#include "cli/support/memory.h"

#include <stdlib.h>

static uint32_t vertex_number(struct xp_call_graph *graph, uint32_t function)
{
	uint32_t *vertex = &graph->vertices[function];

	if (!*vertex)
		*vertex = graph->vertex_of(graph->context, graph->input, function);
	if (*vertex >= graph->vertex_count)
		graph->vertex_count = (size_t)*vertex + 1;
	return *vertex;
}

static uint32_t edge_number(struct xp_call_graph *graph, uint32_t caller, uint32_t callee)
{
	uint32_t found = xp_index_find(&graph->edge_numbers, caller, callee);

	if (found)
		return found - 1;
	XP_RESERVE(graph->edges, graph->edge_capacity, graph->edge_count + 1);
	graph->edges[graph->edge_count++] = (struct xp_edge){ caller, callee };
	xp_index_add(&graph->edge_numbers, caller, callee, (uint32_t)graph->edge_count);
	return (uint32_t)graph->edge_count - 1;
}

static void enter(void *context, const struct xp_track *track, struct xp_call *call)
{
	call->user = xp_llvm_has_entry(call) ? vertex_number(context, call->function)
					     : xp_llvm_caller(track);
}

static void leave(void *context, const struct xp_track *track, struct xp_call *call)
{
	struct xp_call_graph *graph = context;
	uint32_t callee = (uint32_t)call->user;

	if (!xp_llvm_is_whole(call))
		return;
	xp_figures_add_call(&graph->vertex_figures, callee, call->total_ns);
	xp_figures_add_call(&graph->edge_figures,
			    edge_number(graph, (uint32_t)xp_llvm_caller(track), callee),
			    call->total_ns);
}

static bool add_profiles(struct xp_call_graph *graph)
{
	struct xp_call_tree tree;

	if (!xp_call_tree_build(&tree, graph->input, false))
		return false;
	for (uint32_t i = 1; i < tree.count; i++) {
		const struct xp_node *node = &tree.nodes[i];
		uint32_t callee = vertex_number(graph, node->function);
		uint32_t caller =
			node->parent ? vertex_number(graph, tree.nodes[node->parent].function) : 0;

		if (!node->calls)
			continue;
		xp_figures_add_totals(&graph->vertex_figures, callee, node->calls, node->total_ns);
		xp_figures_add_totals(&graph->edge_figures, edge_number(graph, caller, callee),
				      node->calls, node->total_ns);
	}
	xp_call_tree_free(&tree);
	return true;
}

bool xp_call_graph_build(struct xp_call_graph *graph, struct xp_input *input)
{
	const struct xp_visitor visitor = { .enter = enter, .leave = leave, .context = graph };

	graph->input = input;
	graph->vertex_count = 1;
	graph->vertices = xp_alloc((size_t)input->trace->function_count + 1, sizeof(uint32_t));
	if (xp_input_is_all_profiles(input) ? !add_profiles(graph)
					    : !xp_llvm_replay(input, &visitor))
		return false;
	xp_figures_finish(&graph->vertex_figures, graph->vertex_count);
	xp_figures_finish(&graph->edge_figures, graph->edge_count);
	if (graph->vertex_count == 1)
		xp_input_explain_empty(input);
	return true;
}

void xp_call_graph_free(struct xp_call_graph *graph)
{
	xp_figures_free(&graph->vertex_figures);
	xp_figures_free(&graph->edge_figures);
	xp_index_free(&graph->edge_numbers);
	free(graph->edges);
	free(graph->vertices);
}

const struct xp_figures *xp_call_graph_vertex(const struct xp_call_graph *graph, uint32_t vertex)
{
	const struct xp_figures *all = graph->vertex_figures.groups;

	return vertex < graph->vertex_count && all[vertex].of[XP_FIGURE_COUNT] ? &all[vertex]
									       : NULL;
}

const struct xp_figures *xp_call_graph_edge(const struct xp_call_graph *graph, struct xp_edge edge)
{
	uint32_t found = xp_index_find(&graph->edge_numbers, edge.caller, edge.callee);

	return found ? &graph->edge_figures.groups[found - 1] : NULL;
}
