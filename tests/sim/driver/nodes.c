/* Graphs that are built node by node. A node keeps only its type, as its `size`. */
#include "sim.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { COPY_NODE = 1, FILL_NODE = 2, CHILD_NODE = 4, EMPTY_NODE = 5 };

void sim_add_node(struct thing *graph) {
    graph->graph.cost += sim_setting("SIM_NODE", 2 * MIB);
    graph->graph.nodes++;
}

CUresult cuGraphCreate(CUgraph *out, unsigned flags) {
    *out = sim_graph(0);
    return 0;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER(QUERY);
    NEED(FIND(T_GRAPH, graph), INVALID_VALUE);
    EACH(node, T_NODE) if (node->parent == graph) sim_destroy(node);
    sim_destroy(graph);
    return 0;
}

static CUresult add_node(CUgraphNode *out, CUgraph graph, unsigned type, CUfunction kernel) {
    ENTER(ACTION);
    NEED(FIND(T_GRAPH, graph), INVALID_VALUE);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL)
        TRY(sim_load_kernel(kernel));
    struct thing *node = *out = sim_make(T_NODE, 0, NULL, HOST, GRAPHS, 0);
    node->parent = graph;
    node->size = type;
    sim_add_node(graph);
    return 0;
}

#define ADDS(name, type, kernel, ...)                                                              \
    TWIN(add_node, name, (VT_NODE_PARAMETERS, __VA_ARGS__), (out, graph, type, kernel))
#define ADDS_ANY(name, ...)                                                                        \
    ADDS(name, node->type, VT_ANY_KERNEL_OF(*node), __VA_ARGS__, CUgraphNodeParams *node)
ADDS(cuGraphAddKernelNode, 0, node->func, size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *node)
ADDS(cuGraphAddKernelNode_v2, 0, VT_KERNEL_OF(*node), size_t count,
     const CUDA_KERNEL_NODE_PARAMS_v2 *node)
ADDS(cuGraphAddMemcpyNode, COPY_NODE, NULL, size_t count, const void *node, CUcontext context)
ADDS(cuGraphAddMemsetNode, FILL_NODE, NULL, size_t count, const void *node, CUcontext context)
ADDS(cuGraphAddChildGraphNode, CHILD_NODE, NULL, size_t count, CUgraph child)
ADDS(cuGraphAddEmptyNode, EMPTY_NODE, NULL, size_t count)
ADDS_ANY(cuGraphAddNode, size_t count)
ADDS_ANY(cuGraphAddNode_v2, const CUgraphEdgeData *edges, size_t count)
ADDS_ANY(cuGraphAddNode_v3, const CUgraphEdgeData *edges, size_t count)

CUresult cuGraphNodeGetType(CUgraphNode node, unsigned *type) {
    ENTER(QUERY);
    *type = FIND(T_NODE, node) ? (unsigned)FIND(T_NODE, node)->size : CU_GRAPH_NODE_TYPE_KERNEL;
    return 0;
}

/* Callers only count the nodes, so the graph's own handle stands for each. */
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    ENTER(QUERY);
    NEED(FIND(T_GRAPH, graph), INVALID_VALUE);
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = graph;
    *count = (size_t)FIND(T_GRAPH, graph)->graph.nodes;
    return 0;
}

TWIN(cuGraphGetNodes, cuGraphGetRootNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count),
     (graph, nodes, count))
