/* Kernel launches: checking one, packing its arguments, and handing it to the executor. */
#include "cpu/driver/module.h"
#include "cpu/driver/output.h"
#include "cpu/driver/pages.h"
#include "cpu/driver/queue.h"
#include "cpu/driver/stream.h"
#include "cpu/failure.h"
#include "ir/directives.h"

/* A cooperative grid may be as large as on a full H100, for programs that never ask. */
enum { COOPERATIVE_MULTIPROCESSORS = 132 };

static uint64_t volume(const uint32_t size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

static CUresult check_block(const kernel_work *k)
{
    const exec_attributes *needs = &k->function->needs;
    REQUIRE(k->block[0] <= MAX_BLOCK_THREADS && k->block[1] <= MAX_BLOCK_THREADS &&
            k->block[2] <= MAX_BLOCK_DEPTH);
    REQUIRE(volume(k->block) && volume(k->block) <= needs->max_threads);
    REQUIRE(!needs->required_block[0] || !memcmp(k->block, needs->required_block, sizeof k->block));
    int max_shared_bytes =
        function_attribute(k->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    REQUIRE(k->dynamic_shared_bytes <= (unsigned)max_shared_bytes);
    return CUDA_SUCCESS;
}

static CUresult check_grid(const kernel_work *k)
{
    REQUIRE(k->grid[0] <= MAX_GRID_WIDTH && k->grid[1] <= MAX_GRID_HEIGHT &&
            k->grid[2] <= MAX_GRID_HEIGHT && volume(k->grid));
    uint64_t resident = function_occupancy(k->function, volume(k->block), k->dynamic_shared_bytes);
    REQUIRE_OR(!k->cooperative || volume(k->grid) <= resident * COOPERATIVE_MULTIPROCESSORS,
               CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    if (!k->cluster[0] && !k->cluster[1] && !k->cluster[2])
        return CUDA_SUCCESS;
    bool large =
        function_attribute(k->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
    for (int axis = 0; axis < 3; axis++)
        REQUIRE_OR(k->cluster[axis] && k->grid[axis] % k->cluster[axis] == 0,
                   CUDA_ERROR_INVALID_CLUSTER_SIZE);
    REQUIRE_OR(volume(k->cluster) <= (large ? MAX_CLUSTER_BLOCKS : PORTABLE_CLUSTER_BLOCKS),
               CUDA_ERROR_INVALID_CLUSTER_SIZE);
    return CUDA_SUCCESS;
}

static CUresult check_shape(kernel_work k)
{
    ptx_real_launch_shape(k.function->kernel->signature, k.grid, k.block);
    TRY(check_block(&k));
    return check_grid(&k);
}

/* The attributes that are left out only tune a GPU. */
static void apply_attribute(kernel_work *k, CUlaunchAttributeID id,
                            const CUlaunchAttributeValue *value)
{
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        k->cooperative = value->cooperative;
    else if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        k->priority = value->priority;
    else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(k->cluster, &value->clusterDim, sizeof k->cluster);
}

CUresult kernel_set_attribute(kernel_work *k, CUlaunchAttributeID id,
                              const CUlaunchAttributeValue *value)
{
    REQUIRE_OR(function_exists(k->function, k->function_id), CUDA_ERROR_INVALID_HANDLE);
    kernel_work changed = *k;
    apply_attribute(&changed, id, value);
    TRY(check_shape(changed));
    *k = changed;
    return CUDA_SUCCESS;
}

static size_t table_bytes(const kernel_work *k)
{
    return ALIGN_UP((k->argument_count + 1) * sizeof(void *), _Alignof(max_align_t));
}

static char *packed_arguments(const kernel_work *k)
{
    return (char *)k->arguments + table_bytes(k);
}

void kernel_clone_arguments(kernel_work *k)
{
    const kernel_work original = *k;
    k->arguments = heap_alloc(table_bytes(k) + k->argument_bytes);
    memcpy(packed_arguments(k), packed_arguments(&original), k->argument_bytes);
    for (size_t i = 0; i < k->argument_count; i++)
        k->arguments[i] =
            packed_arguments(k) + ((char *)original.arguments[i] - packed_arguments(&original));
}

/* The arguments that a launch passes ready packed. */
static CUresult read_extra(void **extra, str *packed)
{
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        REQUIRE(extra[1]);
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed->at = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            packed->length = *(const size_t *)extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

static CUresult pack_arguments(kernel_work *k, void **arguments, void **extra)
{
    const ptx_function *signature = k->function->kernel->signature;
    k->argument_count = signature->params.count;
    k->argument_bytes = ptx_param_offset(signature, k->argument_count);
    str packed = {0};
    REQUIRE(!arguments || !extra);
    if (extra)
        TRY(read_extra(extra, &packed));
    for (size_t i = 0; i < k->argument_count; i++)
        REQUIRE(arguments ? arguments[i] != NULL : packed.at != NULL);
    REQUIRE_OR(packed.length <= k->argument_bytes, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);

    k->arguments = heap_alloc(table_bytes(k) + k->argument_bytes);
    if (packed.at)
        memcpy(packed_arguments(k), packed.at, packed.length);
    for (size_t i = 0; i < k->argument_count; i++) {
        k->arguments[i] = packed_arguments(k) + ptx_param_offset(signature, i);
        if (arguments)
            memcpy(k->arguments[i], arguments[i], ptx_symbol_size(signature->params.at[i]));
    }
    return CUDA_SUCCESS;
}

CUresult work_make_kernel(work *w, const CUlaunchConfig *config, CUfunction function, CUcontext ctx,
                          void **arguments, void **extra)
{
    TRY(function_get(function, ctx, &function));
    REQUIRE(config->attrs || !config->numAttrs);
    kernel_work k = {
        .function = function,
        .function_id = function->id,
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .dynamic_shared_bytes = config->sharedMemBytes,
    };
    for (int axis = 0; axis < 3; axis++)
        k.cluster[axis] =
            function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
    for (unsigned i = 0; i < config->numAttrs; i++)
        apply_attribute(&k, config->attrs[i].id, &config->attrs[i].value);
    TRY(check_shape(k));
    if (function->needs.uses_heap)
        TRY(context_need_heap(function->module->ctx));
    TRY(pack_arguments(&k, arguments, extra));
    *w = (work){CU_GRAPH_NODE_TYPE_KERNEL, .kernel = k};
    return CUDA_SUCCESS;
}

static CUresult report_outcome(exec_result outcome, const diag *d)
{
    static const struct {
        CUresult error;
        bool is_ours; /* a GPU would not have stopped */
    } outcomes[] = {
        [EXEC_OK] = {CUDA_SUCCESS},
        [EXEC_ILLEGAL_ADDRESS] = {CUDA_ERROR_ILLEGAL_ADDRESS},
        [EXEC_MISALIGNED_ADDRESS] = {CUDA_ERROR_MISALIGNED_ADDRESS},
        [EXEC_INVALID_SPACE] = {CUDA_ERROR_INVALID_ADDRESS_SPACE},
        [EXEC_INVALID_PC] = {CUDA_ERROR_INVALID_PC},
        [EXEC_TRAP] = {CUDA_ERROR_LAUNCH_FAILED},
        [EXEC_ASSERT] = {CUDA_ERROR_ASSERT},
        [EXEC_DEADLOCK] = {CUDA_ERROR_LAUNCH_TIMEOUT, true},
        [EXEC_OUT_OF_RESOURCES] = {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, true},
        [EXEC_UNSUPPORTED] = {CUDA_ERROR_ILLEGAL_INSTRUCTION, true},
    };
    if (outcomes[outcome].is_ours)
        device_fail("%s", d->message);
    else if (outcome != EXEC_OK && devices.explains_faults)
        device_say("%s", d->message);
    return outcomes[outcome].error;
}

CUresult kernel_run(const kernel_work *k)
{
    REQUIRE_OR(function_exists(k->function, k->function_id), CUDA_ERROR_INVALID_HANDLE);
    CUcontext ctx = k->function->module->ctx;
    exec_kernel *code = k->function->code;
    exec_launch launch = {
        .dynamic_shared_bytes = k->dynamic_shared_bytes,
        .arguments = packed_arguments(k),
        .cooperative = k->cooperative,
        .memory = pages_visible(),
        .heap = ctx->heap,
        .stack_bytes = ctx->limits[CU_LIMIT_STACK_SIZE],
        .multiprocessors = MULTIPROCESSORS,
        .submitted_ns = queue_submitted_ns(),
        .print = output_collect,
    };
    memcpy(launch.grid, k->grid, sizeof k->grid);
    memcpy(launch.block, k->block, sizeof k->block);
    memcpy(launch.cluster, k->cluster, sizeof k->cluster);
    ptx_real_launch_shape(k->function->kernel->signature, launch.grid, launch.block);

    diag d;
    unsigned lock_depth = pages_begin_use();
    exec_result outcome = exec_run(code, &launch, &d);
    pages_end_use(lock_depth);
    CUresult result = report_outcome(outcome, &d);
    if (!ctx->fault)
        ctx->fault = result;
    return result;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra)
{
    ENTER();
    REQUIRE(config);
    CUstream stream;
    TRY(stream_get(config->hStream, &stream));
    TRY(function_get(function, stream->ctx, &function));
    REQUIRE_OR(function->module->ctx == stream->ctx, CUDA_ERROR_INVALID_HANDLE);
    work w;
    TRY(work_make_kernel(&w, config, function, stream->ctx, arguments, extra));
    return stream_submit(stream, &w, devices.launches_block ? SUBMIT_STAGED : SUBMIT_ASYNC);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    CUlaunchConfig config = {grid_x,  grid_y,  grid_z,       block_x,
                             block_y, block_z, shared_bytes, stream};
    return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **arguments)
{
    CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = true};
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x,      block_y,
                             block_z, shared_bytes, stream, &cooperative, 1};
    return cuLaunchKernelEx(&config, function, arguments, NULL);
}
