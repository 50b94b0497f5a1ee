/* caller SCENE: calls the stand-in for cuBLAS. A comment names the scenes in which the next line is
 * at fault. */
#define _GNU_SOURCE
#include "../../include/warpsan.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int pointer_mode;
    CUstream stream;
} handle;

typedef int scal(handle *, int n, const float *alpha, CUdeviceptr x, int incx);
scal cublasSscal_v2;
int cublasSgemm_v2(handle *, int, int, int m, int n, int k, const float *alpha, CUdeviceptr a,
                   int lda, CUdeviceptr b, int ldb, const float *beta, CUdeviceptr c, int ldc);
int cublasSgemmBatched(handle *, int, int, int m, int n, int k, const float *alpha, CUdeviceptr a,
                       int lda, CUdeviceptr b, int ldb, const float *beta, CUdeviceptr c, int ldc,
                       int count);
int cublasSgemmStridedBatched(handle *, int, int, int m, int n, int k, const float *alpha,
                              CUdeviceptr a, int lda, long long, CUdeviceptr b, int ldb, long long,
                              const float *beta, CUdeviceptr c, int ldc, long long, int count);
__attribute__((weak)) int ncclAllReduce(void);

#define REQUIRE(condition) ((condition) ? (void)0 : exit(__LINE__))

static const float one = 1, zero = 0;
static handle h;

static CUdeviceptr floats(size_t count)
{
    CUdeviceptr buffer;
    REQUIRE(!cuMemAlloc(&buffer, count * sizeof(float)));
    return buffer;
}

static CUdeviceptr pair(CUdeviceptr first, CUdeviceptr second)
{
    CUdeviceptr array = floats(4);
    REQUIRE(!cuMemcpyHtoD(array, ((CUdeviceptr[]){first, second}), 2 * sizeof first));
    return array;
}

/* A is 2 by 3, with a leading dimension of 4. */
static int multiply(const float *alpha, CUdeviceptr a, int ldc)
{
    /* At fault in: short freed null */
    return cublasSgemm_v2(&h, 0, 0, 2, 2, 3, alpha, a, 4, floats(6), 3, &zero, floats(4), ldc);
}

static void multiply_each(CUdeviceptr a)
{
    CUdeviceptr b = pair(floats(1), floats(1));
    /* At fault in: member */
    REQUIRE(!cublasSgemmBatched(&h, 0, 0, 2, 1, 1, &one, a, 2, b, 1, &zero,
                                pair(floats(2), floats(2)), 2, 2));
}

static void step_back(CUdeviceptr a)
{
    CUdeviceptr c = floats(2);
    /* At fault in: backwards */
    REQUIRE(
        !cublasSgemmStridedBatched(&h, 0, 0, 1, 1, 1, &one, a, 1, -4, c, 1, 0, &zero, c, 1, 1, 2));
}

static void scale_from_device(const float *alpha)
{
    h.pointer_mode = 1;
    /* At fault in: scalar */
    REQUIRE(!cublasSscal_v2(&h, 4, alpha, floats(4), 1));
}

static void replay(int is_freed)
{
    CUdeviceptr x = floats(4);
    CUgraph graph;
    CUgraphExec exec;
    REQUIRE(!cuStreamCreate(&h.stream, 0) && !cuStreamBeginCapture(h.stream, 0));
    REQUIRE(!cublasSscal_v2(&h, 4, &one, x, 1));
    REQUIRE(!cuStreamEndCapture(h.stream, &graph) && !cuGraphInstantiate(&exec, graph, 0));
    REQUIRE(!is_freed || !cuMemFree(x));
    /* At fault in: replay */
    REQUIRE(!cuGraphLaunch(exec, h.stream));
}

/* The stand-in's kernel names only C, so the block serves as A too. */
static void replay_on_reused_block(void)
{
    CUdeviceptr a = floats(64), b = floats(4);
    CUgraph graph;
    CUgraphExec exec;
    warpsan_pool_allocated((void *)a, 16);
    REQUIRE(!cuStreamCreate(&h.stream, 0) && !cuStreamBeginCapture(h.stream, 0));
    REQUIRE(!cublasSgemm_v2(&h, 0, 0, 2, 2, 2, &one, a, 2, b, 2, &zero, a, 2));
    REQUIRE(!cuStreamEndCapture(h.stream, &graph) && !cuGraphInstantiate(&exec, graph, 0));
    REQUIRE(!cuGraphLaunch(exec, h.stream));
    warpsan_pool_freed((void *)a);
    warpsan_pool_allocated((void *)a, 16);
    /* At fault in: reused */
    REQUIRE(!cuGraphLaunch(exec, h.stream));
}

static void use_unordered(void)
{
    CUstream other;
    CUdeviceptr x;
    REQUIRE(!cuStreamCreate(&h.stream, 1) && !cuStreamCreate(&other, 1));
    REQUIRE(!cuMemAllocAsync(&x, 16, other));
    /* At fault in: unordered */
    REQUIRE(!cublasSscal_v2(&h, 4, &one, x, 1));
}

/* The stand-ins answer a count of their own version with its negative. */
static void look_up(void)
{
    void *older = dlopen("libcublas.so.12", RTLD_LAZY);
    scal *by_name = (scal *)dlsym(older, "cublasSscal_v2");
    scal *by_version = (scal *)dlvsym(older, "cublasSscal_v2", "libcublas.so.12");
    scal *global = (scal *)dlsym(RTLD_DEFAULT, "cublasSscal_v2");
    REQUIRE(by_name == by_version && by_name(&h, 12, &one, floats(12), 1) == -12);
    REQUIRE(global(&h, 13, &one, floats(13), 1) == -13);
    /* At fault in: dlsym */
    REQUIRE(!by_name(&h, 5, &one, floats(4), 1));
}

static void call_plugin(void)
{
    int (*scale)(handle *, int, CUdeviceptr) = dlsym(dlopen("./plugin.so", RTLD_LAZY), "scale");
    REQUIRE(scale(&h, 12, floats(12)) == -12 && !scale(&h, 5, floats(4)));
}

static void behave(void)
{
    CUdeviceptr lasting = floats(2), fleeting = floats(2);
    REQUIRE(!multiply(&one, floats(10), 2) && !multiply(&zero, 0, 2));
    REQUIRE(multiply(&one, floats(1), 1) == 7);
    step_back(floats(5) + 4 * sizeof(float));
    multiply_each(pair(lasting, fleeting));
    REQUIRE(!cuMemFree(fleeting));
    replay(0);
    REQUIRE(!ncclAllReduce && !dlsym(RTLD_DEFAULT, "ncclAllReduce") && dlerror());
    REQUIRE(!dlsym(RTLD_DEFAULT, "cublasDgemm_v2"));
}

int main(int argc, char **argv)
{
    CUcontext context;
    REQUIRE(argc == 2 && !cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE(!cuCtxSetCurrent(context));
    CUdeviceptr freed = floats(10);
    REQUIRE(!cuMemFree(freed));
#define SCENE(name, action)     \
    if (!strcmp(argv[1], name)) \
    action
    SCENE("valid", behave());
    SCENE("short", REQUIRE(!multiply(&one, floats(9), 2)));
    SCENE("freed", REQUIRE(!multiply(&one, freed, 2)));
    SCENE("null", REQUIRE(!multiply(&one, 0, 2)));
    SCENE("scalar", scale_from_device((float *)freed));
    SCENE("backwards", step_back(floats(5)));
    SCENE("member", multiply_each(pair(floats(2), floats(1))));
    SCENE("replay", replay(1));
    SCENE("reused", replay_on_reused_block());
    SCENE("unordered", use_unordered());
    SCENE("dlsym", look_up());
    SCENE("plugin", call_plugin());
    return (int)cuCtxSynchronize();
}
