/* Capture and graphs in the CPU driver. */
#include "cpu/rig.h"

static CUstream capturing_stream(void)
{
    CUstream stream = new_stream(0);
    WORKS(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return stream;
}

static CUgraph captured(CUstream stream)
{
    CUgraph graph;
    WORKS(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraph graph_that_adds(CUdeviceptr word, unsigned n)
{
    CUstream stream = capturing_stream();
    WORKS(launch(rig_add, word, n, stream));
    return captured(stream);
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    WORKS(cuGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

static void make_wait(CUstream waiter, CUstream awaited)
{
    CUevent event;
    WORKS(cuEventCreate(&event, 0));
    WORKS(cuEventRecord(event, awaited));
    WORKS(cuStreamWaitEvent(waiter, event, 0));
    WORKS(cuEventDestroy_v2(event));
}

TEST(a_capture_follows_a_fork_and_a_join)
{
    CUdeviceptr word = new_word(1);
    CUstream side = new_stream(0), stream = capturing_stream();
    WORKS(cuMemsetD32Async(word, 100, 1, stream));
    make_wait(side, stream);
    WORKS(launch(rig_add, word, 20, side));
    WORKS(launch(rig_add, word, 3, stream));
    make_wait(stream, side);
    CUgraph graph = captured(stream);
    assert_int_equal(read_word(word), 1);

    size_t edges;
    WORKS(cuGraphGetEdges(graph, NULL, NULL, &edges));
    assert_int_equal(edges, 2);
    CUgraphExec exec = instantiate(graph);
    WORKS(cuGraphDestroy(graph));
    WORKS(cuGraphLaunch(exec, side));
    assert_int_equal(read_word(word), 123);
}

TEST(a_fork_must_be_joined)
{
    CUdeviceptr word = new_word(0);
    CUstream side = new_stream(0), stream = capturing_stream();
    CUgraph graph;
    make_wait(side, stream);
    WORKS(launch(rig_add, word, 1, side));
    FAILS(cuStreamEndCapture(stream, &graph), STREAM_CAPTURE_UNJOINED);
    assert_null(graph);
}

TEST(an_allocation_spoils_a_capture_unless_the_thread_is_relaxed)
{
    CUdeviceptr address;
    CUgraph graph;
    CUstream stream = capturing_stream();
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    WORKS(cuThreadExchangeStreamCaptureMode(&mode));
    WORKS(cuMemAlloc_v2(&address, 4));
    WORKS(cuThreadExchangeStreamCaptureMode(&mode));
    FAILS(cuMemAlloc_v2(&address, 4), STREAM_CAPTURE_UNSUPPORTED);
    FAILS(launch(rig_add, address, 1, stream), STREAM_CAPTURE_INVALIDATED);
    FAILS(launch(rig_add, address, 1, NULL), STREAM_CAPTURE_IMPLICIT);
    FAILS(cuStreamEndCapture(stream, &graph), STREAM_CAPTURE_INVALIDATED);
    WORKS(launch(rig_add, address, 1, stream));
}

TEST(nodes_run_in_the_order_of_their_edges)
{
    CUdeviceptr word = new_word(0);
    CUgraph graph = graph_that_adds(word, 1);
    CUgraphNode add, set;
    CUgraphExec exec;
    WORKS(cuGraphGetNodes(graph, &add, &(size_t){1}));
    CUDA_MEMSET_NODE_PARAMS fill = {word, .value = 10, .elementSize = 4, .width = 1, .height = 1};
    WORKS(cuGraphAddMemsetNode(&set, graph, NULL, 0, &fill, NULL));
    WORKS(cuGraphAddDependencies(graph, &set, &add, 1));
    WORKS(cuGraphLaunch(instantiate(graph), NULL));
    assert_int_equal(read_word(word), 11);

    WORKS(cuGraphAddDependencies(graph, &add, &set, 1));
    FAILS(cuGraphInstantiateWithFlags(&exec, graph, 0), INVALID_VALUE);
}

TEST(an_executable_graph_changes_apart_from_its_graph)
{
    CUdeviceptr word = new_word(0);
    CUgraph graph = graph_that_adds(word, 1);
    CUgraphExec exec = instantiate(graph);
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS params;
    WORKS(cuGraphGetNodes(graph, &node, &(size_t){1}));
    WORKS(cuGraphKernelNodeGetParams_v2(node, &params));
    params.kernelParams = (void *[]){params.kernelParams[0], &(unsigned){20}};
    WORKS(cuGraphExecKernelNodeSetParams_v2(exec, node, &params));
    WORKS(cuGraphLaunch(exec, NULL));
    WORKS(cuGraphLaunch(instantiate(graph), NULL));
    assert_int_equal(read_word(word), 21);

    CUgraphExecUpdateResultInfo info;
    WORKS(cuGraphExecUpdate_v2(exec, graph_that_adds(word, 300), &info));
    WORKS(cuGraphLaunch(exec, NULL));
    WORKS(cuGraphNodeSetEnabled(exec, node, false));
    WORKS(cuGraphLaunch(exec, NULL));
    assert_int_equal(read_word(word), 321);

    WORKS(cuGraphDestroyNode(node));
    FAILS(cuGraphExecUpdate_v2(exec, graph, &info), GRAPH_EXEC_UPDATE_FAILURE);
    assert_int_equal(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
}

TEST(a_graph_allocates_at_one_address_on_every_run)
{
    CUdeviceptr word = new_word(0), scratch;
    CUstream stream = capturing_stream();
    WORKS(cuMemAllocAsync(&scratch, 4, stream));
    WORKS(cuMemsetD32Async(scratch, 6, 1, stream));
    WORKS(cuMemcpyDtoDAsync_v2(word, scratch, 4, stream));
    WORKS(cuMemFreeAsync(scratch, stream));
    CUgraph graph = captured(stream);
    CUgraphExec exec = instantiate(graph);
    WORKS(cuGraphLaunch(exec, stream));
    WORKS(cuGraphLaunch(exec, stream));
    assert_int_equal(read_word(word), 6);
    FAILS(cuMemFree_v2(scratch), INVALID_VALUE);
    WORKS(cuGraphDestroy(graph));
    WORKS(cuGraphExecDestroy(exec));
    FAILS(cuMemGetAddressRange_v2(NULL, NULL, scratch), NOT_FOUND);
}

TEST(a_graph_that_outlives_its_module_faults)
{
    CUgraphExec exec = instantiate(graph_that_adds(new_word(0), 1));
    WORKS(cuModuleUnload(rig_module));
    WORKS(cuGraphLaunch(exec, NULL));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

int test_graphs(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_capture_follows_a_fork_and_a_join),
        IN_CONTEXT(a_fork_must_be_joined),
        IN_CONTEXT(an_allocation_spoils_a_capture_unless_the_thread_is_relaxed),
        IN_CONTEXT(nodes_run_in_the_order_of_their_edges),
        IN_CONTEXT(an_executable_graph_changes_apart_from_its_graph),
        IN_CONTEXT(a_graph_allocates_at_one_address_on_every_run),
        IN_CONTEXT(a_graph_that_outlives_its_module_faults),
    };
    return cmocka_run_group_tests_name("graphs", tests, NULL, NULL);
}
