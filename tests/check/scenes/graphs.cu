// A graph's work happens when it is launched, with the arguments that it was given.
#include "scene.h"

struct Recorder {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    Recorder()
    {
        cudaStreamCreate(&stream);
    }
    void begin()
    {
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    }
    void end()
    {
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&exec, graph, 0);
    }
    void launch()
    {
        cudaGraphLaunch(exec, stream);
    }
};

SCENE(a_replay_keeps_the_old_buffer)
{
    Recorder r;
    int *p = buffer(), *q = buffer(), *unused = buffer();
    r.begin();
    ON(r.stream, 32, p[threadIdx.x] = 1);   // use-after-free
    cudaMemsetAsync(p, 0, 128, r.stream); // use-after-free
    ON(r.stream, 32, q[threadIdx.x] = 1);
    r.end();
    r.launch();
    cudaFree(p);
    p = buffer();
    r.launch();
    r.begin();
    ON(r.stream, 64, unused[threadIdx.x] = 1);
    r.end();
}

SCENE(a_replay_reads_memory_as_it_is_then)
{
    Recorder r;
    int *index = buffer(), *p = buffer(), far = 32;
    cudaMemcpy(index, &far, sizeof far, cudaMemcpyHostToDevice);
    r.begin();
    ON(r.stream, 1, p[index[0]] = 1);
    ON(r.stream, 1, p[index[1]] = 1); // out-of-bounds
    r.end();
    cudaMemset(index, 0, 128);
    cudaMemcpy(index + 1, &far, sizeof far, cudaMemcpyHostToDevice);
    r.launch();
}

SCENE(streams_join_by_events)
{
    Recorder r, forked, apart;
    cudaEvent_t fork;
    int *p = buffer();
    cudaEventCreate(&fork);
    r.begin();
    cudaEventRecord(fork, r.stream);
    cudaStreamWaitEvent(forked.stream, fork);
    ON(forked.stream, 32, p[threadIdx.x] = 1); // use-after-free
    ON(apart.stream, 32, p[threadIdx.x] = 1);
    r.end();
    cudaFree(p);
    r.launch();
}

SCENE(loops_in_and_around_a_capture)
{
    Recorder r;
    int *p = buffer(), *q = buffer(), steps = atoi(argv[1]);
    bool is_made = false;
    for (int step = 0; step < steps; step++) {
        if (!is_made) {
            r.begin();
            for (int i = 0; i < 4; i++)
                ON(r.stream, 8, p[8 * i + threadIdx.x] = 1);
            for (int i = 0; i < atoi(argv[2]); i++)
                ON(r.stream, 32, q[threadIdx.x] = 1); // use-after-free
            r.end();
            is_made = true;
        }
        r.launch();
    }
    cudaFree(q);
    if (is_made)
        r.launch();
}

SCENE(nodes_that_differ_in_a_loop_of_unknown_length)
{
    Recorder r;
    int *p = buffer();
    r.begin();
    for (int i = 0; i < atoi(argv[1]); i++)
        ON(r.stream, 1, p[i] = 1);
    r.end();
    cudaGraphLaunch(r.exec, 0); // unknown
}

SCENE(a_graph_that_allocates)
{
    Recorder r;
    int *p;
    r.begin();
    cudaMallocAsync(&p, 128, r.stream);
    ON(r.stream, 32, p[threadIdx.x] = 1);
    cudaFreeAsync(p, r.stream);
    r.end();
    for (int i = 0; i < atoi(argv[1]); i++)
        r.launch();
    r.launch();
    FILL(p, 32); // use-after-free
}

SCENE(an_update_replaces_the_work)
{
    Recorder r;
    int *p = buffer(), *q = buffer();
    r.begin();
    ON(r.stream, 32, p[threadIdx.x] = 1);
    r.end();
    cudaFree(p);
    for (int i = 0; i < atoi(argv[1]); i++) {
        cudaGraphExecUpdateResultInfo info;
        r.begin();
        ON(r.stream, 1, q[i] = 1); // out-of-bounds
        cudaStreamEndCapture(r.stream, &r.graph);
        cudaGraphExecUpdate(r.exec, r.graph, &info);
        r.launch();
    }
}

__global__ void updated(int *p)
{
    p[threadIdx.x] = 1;
}

__global__ void in_a_child(int *p)
{
    p[threadIdx.x] = 1; // use-after-free
}

SCENE(explicit_nodes)
{
    cudaGraph_t graph, child;
    cudaGraphExec_t exec;
    cudaGraphNode_t node, other;
    int *p = buffer(), *q = buffer();
    void *arguments[] = {&p};
    cudaKernelNodeParams launch = {(void *)in_a_child, 1, 32, 0, arguments};
    cudaMemsetParams fill = {q, 0, 7, sizeof(int), 33, 1};
    cudaGraphCreate(&graph, 0);
    cudaGraphCreate(&child, 0);
    cudaGraphAddKernelNode(&other, child, nullptr, 0, &launch);
    launch.func = (void *)updated;
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch);
    cudaGraphAddChildGraphNode(&other, graph, &node, 1, child);
    cudaGraphAddMemsetNode(&other, graph, &node, 1, &fill); // out-of-bounds
    cudaGraphAddMemcpyNode1D(&other, graph, &node, 1, q, p, 8, cudaMemcpyDefault); // use-after-free
    cudaGraphInstantiate(&exec, graph, 0);
    cudaFree(p);
    p = q;
    cudaGraphExecKernelNodeSetParams(exec, node, &launch);
    cudaGraphLaunch(exec, 0);
}

SCENE(nodes_that_allocate_and_free)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaGraphNode_t nodes[4];
    cudaMemAllocNodeParams memory = {};
    memory.bytesize = 128;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemAllocNode(&nodes[0], graph, nullptr, 0, &memory);
    cudaMemsetParams fill = {memory.dptr, 0, 0, 1, 128, 1};
    cudaGraphAddMemsetNode(&nodes[1], graph, nullptr, 0, &fill);
    cudaGraphAddMemFreeNode(&nodes[2], graph, nullptr, 0, memory.dptr);
    cudaGraphAddMemsetNode(&nodes[3], graph, nullptr, 0, &fill); // use-after-free
    cudaGraphAddDependencies(graph, nodes, nodes + 1, nullptr, 3);
    cudaGraphInstantiate(&exec, graph, 0);
    cudaGraphLaunch(exec, 0);
    cudaGraphLaunch(exec, 0);
}

SCENE(a_node_that_is_not_modelled)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaGraphNode_t node;
    int *p = buffer();
    cudaGraphCreate(&graph, 0);
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, nullptr); // unknown
    cudaGraphInstantiate(&exec, graph, 0);
    cudaGraphLaunch(exec, 0); // unknown
    FILL(p, 32);              // unknown
}

SCENE(a_free_between_replays)
{
    Recorder r;
    int *p = buffer(), *pinned;
    cudaMallocHost(&pinned, 128);
    r.stream = cudaStreamPerThread;
    r.begin();
    cudaMemcpyAsync(p, pinned, 128, cudaMemcpyDefault, r.stream); // use-after-free
    r.end();
    for (int i = 0; i < 100; i++) {
        r.launch();
        if (i == 50)
            cudaFreeHost(pinned);
    }
}
