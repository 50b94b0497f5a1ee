/* A newer driver has functions and attributes that may make or free memory, or change what a launch
 * does. The runtime looks up every function that it knows, so only a call counts. */
#include "runtime/core/unknown.h"

#include "runtime/core/events.h"

static atomic_bool is_unknown;

bool driver_use_is_unknown(void)
{
    return is_unknown;
}

static void distrust_launches(void)
{
    LOCKED;
    is_unknown = true;
    RAISE(understanding_lost);
}

/* It may have been a launch, and so it counts as one that nothing checked. */
static void count_unchecked_work(void)
{
    shim_run()->counters.guarded++;
}

static void note_call(const char *name)
{
    channel_send_note("the program called %s in a form that this version of warpsan does not know; "
                      "that call is not checked, and later launches are not proved",
                      name);
    count_unchecked_work();
    distrust_launches();
}

/* ---- Functions ---- */

enum { MAX_WRAPPERS = 256 };

/* The prototype is not known. On x86-64 and AArch64 these parameters pass on all the registers that
 * carry arguments, and more of the stack than any function of the driver's takes. */
#define EIGHT(prefix) \
    prefix##0, prefix##1, prefix##2, prefix##3, prefix##4, prefix##5, prefix##6, prefix##7
#define ANY_PARAMETERS EIGHT(uintptr_t a), EIGHT(uintptr_t b), EIGHT(uintptr_t c), EIGHT(double d)
#define ANY_ARGUMENTS EIGHT(a), EIGHT(b), EIGHT(c), EIGHT(d)

typedef CUresult any_function(ANY_PARAMETERS);

typedef struct {
    any_function *function;
    const char *name;
    atomic_bool was_called;
} wrapped_function;

static wrapped_function wrapped[MAX_WRAPPERS];

static CUresult after_call(wrapped_function *w, CUresult result)
{
    if (result == CUDA_SUCCESS && !atomic_exchange(&w->was_called, true))
        note_call(w->name);
    return result;
}

/* clang-format off */
#define SIXTEEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) \
                      X(n##8) X(n##9) X(n##a) X(n##b) X(n##c) X(n##d) X(n##e) X(n##f)
#define WRAPPERS(X) SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
                    SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
                    SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
                    SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
/* clang-format on */

#define DEFINE_WRAPPER(n)                                                   \
    static CUresult wrapper_##n(ANY_PARAMETERS)                             \
    {                                                                       \
        return after_call(&wrapped[n], wrapped[n].function(ANY_ARGUMENTS)); \
    }
WRAPPERS(DEFINE_WRAPPER)

#define LIST_WRAPPER(n) wrapper_##n,
static any_function *const wrappers[MAX_WRAPPERS] = {WRAPPERS(LIST_WRAPPER)};

void *unknown_function_wrap(const char *name, void *function)
{
    size_t i = 0;
    shim_lock();
    while (i < MAX_WRAPPERS && wrapped[i].function && (void *)wrapped[i].function != function)
        i++;
    if (i < MAX_WRAPPERS && !wrapped[i].function)
        wrapped[i] = (wrapped_function){.function = function, .name = heap_strdup(name)};
    shim_unlock();
    if (i < MAX_WRAPPERS)
        return (void *)wrappers[i];
    channel_send_note("the driver has too many functions that this version of warpsan does not "
                      "know, so no launch is proved");
    distrust_launches();
    return function;
}

/* These are known, and bear on no other work, but what they touch is not checked. */
#define UNCHECKED_WORK(name, parameters, ...)                          \
    STREAM_HOOK(name, _ptsz, parameters, __VA_ARGS__)                  \
    {                                                                  \
        CUresult result = real(__VA_ARGS__);                           \
        if (result == CUDA_SUCCESS) {                                  \
            channel_send_note("the work of " #name " is not checked"); \
            count_unchecked_work();                                    \
        }                                                              \
        return result;                                                 \
    }

UNCHECKED_WORK(cuMemBatchDecompressAsync,
               (CUmemDecompressParams * all, size_t count, unsigned flags, size_t *failed,
                CUstream s),
               all, count, flags, failed, s)
UNCHECKED_WORK(cuFabricCpyBatchAsync,
               (size_t count, CUDA_FABRIC_COPY_BATCH_OP *all, unsigned long long flags, CUstream s),
               count, all, flags, s)

/* The stream's work will run when a graphics API says so, and we cannot tell what is live then. */
STREAM_HOOK(cuStreamBeginCaptureToCig, _ptsz, (CUstream s, CUstreamCigCaptureParams *how), s, how)
{
    CUresult result = real(s, how);
    if (result == CUDA_SUCCESS) {
        channel_send_note("work is recorded for a graphics API, so later launches are not proved");
        distrust_launches();
    }
    return result;
}

/* ---- Attributes ---- */

void unknown_check_function_attribute(CUfunction_attribute which)
{
    if ((unsigned)which <= FUNCTION_ATTRIBUTE_SHARED_MEMORY_MODE)
        return;
    channel_send_note("the program set function attribute %u, which this version of warpsan does "
                      "not know; later launches are not proved",
                      which);
    distrust_launches();
}

bool launch_attribute_is_known(CUlaunchAttributeID which)
{
    switch ((unsigned)which) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
    case LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE:
    case LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE:
        return true;
    default:
        channel_send_note(
            "launches with attribute %u, which this version of warpsan does not know, "
            "are not proved",
            which);
        return false;
    }
}

/* It goes with its node into clones and child graphs, where nothing lists a node's attributes. */
void unknown_check_node_attribute(CUlaunchAttributeID which)
{
    if (!launch_attribute_is_known(which))
        distrust_launches();
}

HOOK(cuGraphKernelNodeSetAttribute,
     (CUgraphNode node, CUkernelNodeAttrID which, const CUkernelNodeAttrValue *value))
{
    CUresult result = DRIVER(cuGraphKernelNodeSetAttribute)(node, which, value);
    if (result == CUDA_SUCCESS)
        unknown_check_node_attribute(which);
    return result;
}
