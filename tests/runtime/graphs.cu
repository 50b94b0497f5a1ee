// graphs SCENE [EXCESS]: kernels that need their twins, in the places where that is hard.
#include "scenes.h"

__device__ int increment(int x) { return x + 1; }

struct counted_function {
    int calls_before;
    int (*apply)(int);
    int calls_after;
};

__device__ counted_function table = {0, increment, 0};

__global__ void apply(int *values, int index)
{
    values[index] = table.apply(values[index]); // APPLY
    atomicAdd(&table.calls_before, 1);
    atomicAdd(&table.calls_after, 1);
}

static void expect_calls(int count)
{
    counted_function seen;
    SYNC();
    CHECK(cudaMemcpyFromSymbol(&seen, table, sizeof seen));
    REQUIRE(seen.calls_before == count && seen.calls_after == count);
}

static cudaGraph_t new_graph()
{
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaGraphNode_t add_apply(cudaGraph_t graph, int *values, int index)
{
    void *arguments[] = {&values, &index};
    cudaKernelNodeParams p = {(void *)apply, 1, 1, 0, arguments};
    cudaGraphNode_t node;
    CHECK(cudaGraphAddKernelNode(&node, graph, NULL, 0, &p));
    return node;
}

static cudaGraph_t around(cudaGraph_t child, cudaGraphNode_t *node)
{
    cudaGraph_t parent = new_graph();
    CHECK(cudaGraphAddChildGraphNode(node, parent, NULL, 0, child));
    return parent;
}

static cudaGraph_t child_with_apply(int *values, int index)
{
    cudaGraph_t inner = new_graph();
    cudaGraphNode_t node;
    add_apply(inner, values, index);
    return around(inner, &node);
}

// The kernel lies two graphs deep, and gets new arguments in both ways. The last may be too large.
static void children(int excess)
{
    int *first = dev_zeros<int>(1), *second = dev_zeros<int>(2), *third = dev_zeros<int>(3);
    cudaGraphNode_t node, other;
    cudaGraphExec_t exec = instantiate(around(child_with_apply(first, 0), &node));
    CHECK(cudaGraphLaunch(exec, 0));
    CHECK(cudaGraphExecChildGraphNodeSetParams(exec, node, child_with_apply(second, 1)));
    CHECK(cudaGraphLaunch(exec, 0));
    cudaGraphExecUpdateResultInfo info;
    CHECK(cudaGraphExecUpdate(exec, around(child_with_apply(third, 2 + excess), &other), &info));
    CHECK(cudaGraphLaunch(exec, 0));
    expect_calls(3);
    REQUIRE(dev_read(first) == 1 && dev_read(second + 1) == 1 && dev_read(third + 2) == !excess);
}

// A chain of two kernels is updated from one whose nodes were made in the other order.
static void reordered(int excess)
{
    int *small = dev_zeros<int>(1), *large = dev_zeros<int>(9);
    cudaGraph_t graph = new_graph(), update = new_graph();
    cudaGraphNode_t head = add_apply(graph, small, 0), tail = add_apply(graph, large, 0);
    CHECK(cudaGraphAddDependencies(graph, &head, &tail, NULL, 1));
    cudaGraphNode_t new_tail = add_apply(update, large, 8 + excess), new_head = add_apply(update, small, 0);
    CHECK(cudaGraphAddDependencies(update, &new_head, &new_tail, NULL, 1));
    cudaGraphExec_t exec = instantiate(graph);
    cudaGraphExecUpdateResultInfo info;
    CHECK(cudaGraphExecUpdate(exec, update, &info));
    CHECK(cudaGraphNodeSetEnabled(exec, head, 0));
    CHECK(cudaGraphLaunch(exec, 0));
    expect_calls(1);
    REQUIRE(dev_read(small) == 0 && dev_read(large + 8) == !excess);
}

static void updatable(int excess)
{
    int *values = dev_zeros<int>(4);
    cudaGraph_t graph = new_graph();
    cudaKernelNodeAttrValue value = {};
    value.deviceUpdatableKernelNode.deviceUpdatable = 1;
    CHECK(cudaGraphKernelNodeSetAttribute(add_apply(graph, values, 3 + excess),
                                          cudaLaunchAttributeDeviceUpdatableKernelNode, &value));
    CHECK(cudaGraphLaunch(instantiate(graph), 0));
    expect_calls(1);
    REQUIRE(dev_read(values + 3) == !excess);
}

// A node that has left its graph cannot be given a twin, so the original runs between two twins.
static void without_twin(int)
{
    int *values = dev_zeros<int>(1);
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node = add_apply(graph, values, 0);
    cudaGraphExec_t exec = instantiate(graph);
    CHECK(cudaGraphDestroyNode(node));
    apply<<<1, 1>>>(values, 0);
    CHECK(cudaGraphLaunch(exec, 0));
    apply<<<1, 1>>>(values, 0);
    expect_calls(3);
    REQUIRE(dev_read(values) == 3);
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"children", children},
                 {"reordered", reordered},
                 {"updatable", updatable},
                 {"without-twin", without_twin}});
}
