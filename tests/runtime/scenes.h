// For programs that are called as: PROGRAM SCENE [NUMBER].
#include "case.h"

#include <map>
#include <string>
#include <unistd.h>

#define REQUIRE(condition) case_require(condition, #condition, __FILE__, __LINE__, 1)

// A scene that hangs is ended by a signal.
static int play(int argc, char **argv, const std::map<std::string, void (*)(int)> &scenes)
{
    if (argc < 2 || !scenes.count(argv[1]))
        return 3;
    alarm(60);
    scenes.at(argv[1])(argc > 2 ? atoi(argv[2]) : 0);
    return 0;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

template <class Work> static cudaGraph_t capture(cudaStream_t stream, Work work)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    return exec;
}
