/* Functions and kernels: their names, parameters and attributes. */
#include "cpu/driver/module.h"
#include "cpu/failure.h"

/* The executor has no register file; this many never limit occupancy. */
enum { REPORTED_REGISTERS = 32 };

CUresult kernel_function(CUkernel kernel, CUcontext ctx, CUfunction *out)
{
    CUmodule module;
    TRY(library_module(kernel->library, ctx, &module));
    if (module->functions[kernel->index])
        ANSWER(out, module->functions[kernel->index]);

    const char *name = kernel->signature->symbol->name;
    struct CUfunc_st found = {driver_new_id(), kernel, module,
                              exec_program_kernel(module->program, name)};
    diag d;
    if (exec_kernel_attributes(found.code, &found.needs, &d) != ST_OK) {
        device_fail("cannot load kernel %s: %s", name, d.message);
        return CUDA_ERROR_INVALID_PTX;
    }
    /* The module's arena now belongs to the executor. */
    CUfunction function = arena_copy(kernel->library->mem, &found, sizeof found);
    module->functions[kernel->index] = function;
    handle_add(function, HANDLE_FUNCTION);
    ANSWER(out, function);
}

CUresult function_get(CUfunction function_or_kernel, CUcontext ctx, CUfunction *out)
{
    if (function_or_kernel && handle_is(function_or_kernel, HANDLE_KERNEL))
        return kernel_function((CUkernel)function_or_kernel, ctx, out);
    REQUIRE_HANDLE(function_or_kernel, HANDLE_FUNCTION);
    ANSWER(out, function_or_kernel);
}

bool function_exists(CUfunction function, uint64_t id)
{
    return handle_is(function, HANDLE_FUNCTION) && function->id == id;
}

static int *attributes_set(CUfunction function)
{
    return function->kernel->attributes[function->module->ctx->device];
}

int function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    const exec_attributes *needs = &function->needs;
    if (attributes_set(function)[attribute] != ATTRIBUTE_UNSET)
        return attributes_set(function)[attribute];
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return needs->max_threads;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return needs->static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        return needs->const_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return needs->local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return REPORTED_REGISTERS;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return function->kernel->library->outline->sm;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return devices.sm;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return MAX(DEFAULT_SHARED_BYTES - (int)needs->static_shared_bytes, 0);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return CU_SHAREDMEM_CARVEOUT_DEFAULT;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
        return ptx_function_directive(function->kernel->signature, "explicitcluster") != NULL;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        return needs->required_cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    default:
        return 0;
    }
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    ENTER_HANDLE(function, HANDLE_FUNCTION);
    REQUIRE((unsigned)attribute < CU_FUNC_ATTRIBUTE_MAX);
    ANSWER(value, function_attribute(function, attribute));
}

static bool may_set(CUfunction function, CUfunction_attribute attribute, int value)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return value >= 0 && value <= MAX_SHARED_BYTES - (int)function->needs.static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= CU_SHAREDMEM_CARVEOUT_MAX_SHARED;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        return value >= 0;
    default:
        return false;
    }
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    ENTER_HANDLE(function, HANDLE_FUNCTION);
    REQUIRE(may_set(function, attribute, value));
    attributes_set(function)[attribute] = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config)
{
    ENTER_HANDLE(function, HANDLE_FUNCTION);
    REQUIRE((unsigned)config <= CU_FUNC_CACHE_PREFER_EQUAL);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig config)
{
    TRY(cuFuncLoad(function));
    return cuCtxSetSharedMemConfig(config);
}

CUresult cuFuncLoad(CUfunction function)
{
    ENTER_HANDLE(function, HANDLE_FUNCTION);
    return CUDA_SUCCESS;
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    TRY(cuFuncLoad(function));
    ANSWER(state, CU_FUNCTION_LOADING_STATE_LOADED);
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
    TRY(cuFuncLoad(function));
    ANSWER(module, function->module);
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    TRY(cuFuncLoad(function));
    return cuKernelGetName(name, function->kernel);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset_bytes,
                            size_t *size_bytes)
{
    TRY(cuFuncLoad(function));
    return cuKernelGetParamInfo(function->kernel, index, offset_bytes, size_bytes);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    ENTER_HANDLE(kernel, HANDLE_KERNEL);
    ANSWER(name, kernel->signature->symbol->name);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset_bytes,
                              size_t *size_bytes)
{
    ENTER_HANDLE(kernel, HANDLE_KERNEL);
    REQUIRE(index < kernel->signature->params.count);
    OFFER(size_bytes, ptx_symbol_size(kernel->signature->params.at[index]));
    ANSWER(offset_bytes, ptx_param_offset(kernel->signature, index));
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    ENTER_CONTEXT(ctx);
    REQUIRE_HANDLE(kernel, HANDLE_KERNEL);
    return kernel_function(kernel, ctx, function);
}

static CUresult function_on_device(CUkernel kernel, CUdevice device, CUfunction *out)
{
    ENTER_HANDLE(kernel, HANDLE_KERNEL);
    REQUIRE_DEVICE(device);
    return kernel_function(kernel, context_on_device(device), out);
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device)
{
    CUfunction function;
    TRY(function_on_device(kernel, device, &function));
    return cuFuncGetAttribute(value, attribute, function);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device)
{
    CUfunction function;
    TRY(function_on_device(kernel, device, &function));
    return cuFuncSetAttribute(function, attribute, value);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device)
{
    CUfunction function;
    TRY(function_on_device(kernel, device, &function));
    return cuFuncSetCacheConfig(function, config);
}
