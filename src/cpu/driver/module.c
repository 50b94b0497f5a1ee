/* Modules: a library's variables and code in one context. */
#include "cpu/driver/module.h"

#include "cpu/driver/queue.h"
#include "cpu/failure.h"
#include "ptx/parse.h"

/* A managed variable that an earlier module placed, and its value before this one loads. */
typedef struct {
    const allocation *variable;
    const void *value;
} saved_variable;

typedef struct {
    CUmodule module;
    VEC(saved_variable) saved;
    bool out_of_memory;
} loader;

static allocation *variable_create(loader *l, memory_kind kind, size_t size_bytes)
{
    allocation *a = allocation_create(kind, size_bytes, NULL);
    l->out_of_memory |= !a;
    if (a) {
        memset(pointer_at(a->base), 0, size_bytes);
        a->is_variable = true;
        a->device = l->module->ctx->device;
    }
    return a;
}

static allocation *managed_variable(loader *l, const char *name, size_t size_bytes)
{
    CUlibrary library = l->module->library;
    allocation *a = strmap_get(&library->managed_by_name, str_of(name));
    if (a) {
        const void *value = arena_copy(l->module->mem, pointer_at(a->base), a->size_bytes);
        VEC_PUSH(l->module->mem, l->saved, (saved_variable){a, value});
        return a;
    }
    a = variable_create(l, MEMORY_MANAGED, size_bytes);
    if (a) {
        const char *key = arena_strndup(library->mem, name, strlen(name));
        strmap_put(library->mem, &library->managed_by_name, str_of(key), a);
        VEC_PUSH(library->mem, library->managed, a);
    }
    return a;
}

/* A block is aligned to its size, up to a granule. */
static void *place_variable(const ptx_symbol *variable, uint64_t size_bytes, unsigned align_bytes,
                            void *context)
{
    loader *l = context;
    size_bytes = MAX(size_bytes, MAX(align_bytes, 1));
    allocation *a;
    if (variable->attributes && strstr(variable->attributes, ".managed")) {
        a = managed_variable(l, variable->name, size_bytes);
    } else {
        a = variable_create(l, MEMORY_DEVICE, size_bytes);
        if (a)
            VEC_PUSH(l->module->mem, l->module->variables, a);
    }
    return a ? pointer_at(a->base) : NULL;
}

static CUresult module_load(CUmodule module)
{
    const ptx_units *units = &module->library->units;
    loader l = {module};
    ptx_module *m;
    diag d;
    status st = ptx_parse_units(module->mem, units->at, units->count, &m, &d);
    if (st == ST_OK)
        st = exec_program_load(m, place_variable, &l, &module->program, &d);
    VEC_EACH (s, l.saved)
        memcpy(pointer_at(s->variable->base), s->value, s->variable->size_bytes);
    if (st == ST_OK)
        return CUDA_SUCCESS;
    REQUIRE_OR(!l.out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
    device_fail("cannot load a module: %s", d.message);
    return CUDA_ERROR_INVALID_PTX;
}

CUresult library_module(CUlibrary library, CUcontext ctx, CUmodule *out)
{
    VEC_EACH (module, library->modules)
        if ((*module)->ctx == ctx)
            ANSWER(out, *module);
    TRY(library_outline(library));
    CUmodule module = handle_new(sizeof *module, HANDLE_MODULE);
    *module = (struct CUmod_st){arena_create(), library, ctx};
    module->functions = ARENA_ARRAY(module->mem, CUfunction, library->kernels.count);
    VEC_PUSH(library->mem, library->modules, module);
    VEC_PUSH(NULL, ctx->modules, module);
    CUresult result = module_load(module);
    if (!result)
        ANSWER(out, module);
    module_destroy(module);
    return result;
}

void module_destroy(CUmodule module)
{
    CUlibrary library = module->library;
    VEC_DROP(library->modules, module);
    VEC_DROP(module->ctx->modules, module);
    for (size_t i = 0; i < library->kernels.count; i++)
        if (module->functions[i])
            handle_remove(module->functions[i]);
    VEC_EACH (variable, module->variables)
        allocation_free(*variable);
    if (module->program)
        exec_program_destroy(module->program);
    arena_destroy(module->mem);
    handle_free(module);
    if (library->is_private)
        library_destroy(library);
}

/* Gives the library to a new module in the current context. */
static CUresult module_adopt(CUmodule *module, CUlibrary library)
{
    ENTER();
    CUresult result = cuLibraryGetModule(module, library);
    if (result)
        library_destroy(library);
    else
        library->is_private = true;
    return result;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *data, unsigned count, CUjit_option *names,
                            void **values)
{
    ENTER_CONTEXT(ctx);
    CUlibrary library;
    TRY(library_create(data, false, (jit_options){count, names, values}, &library));
    return module_adopt(module, library);
}

CUresult cuModuleLoadData(CUmodule *module, const void *data)
{
    return cuModuleLoadDataEx(module, data, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *data)
{
    return cuModuleLoadData(module, data);
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    CUlibrary library;
    TRY(cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0));
    return module_adopt(module, library);
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER_HANDLE(module, HANDLE_MODULE);
    REQUIRE_OR(module->library->is_private, CUDA_ERROR_NOT_PERMITTED);
    queue_wait_context(module->ctx);
    REQUIRE_HANDLE(module, HANDLE_MODULE);
    module_destroy(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size_bytes, CUmodule module,
                              const char *name)
{
    ENTER_HANDLE(module, HANDLE_MODULE);
    REQUIRE(name && (address || size_bytes));
    const ptx_symbol *symbol;
    void *variable = exec_program_variable(module->program, name, &symbol);
    REQUIRE_OR(variable, CUDA_ERROR_NOT_FOUND);
    OFFER(address, address_of(variable));
    OFFER(size_bytes, ptx_symbol_size(symbol));
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER_HANDLE(module, HANDLE_MODULE);
    REQUIRE(function);
    CUkernel kernel;
    TRY(cuLibraryGetKernel(&kernel, module->library, name));
    return kernel_function(kernel, module->ctx, function);
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    ENTER_HANDLE(module, HANDLE_MODULE);
    ANSWER(count, module->library->kernels.count);
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule module)
{
    ENTER_HANDLE(module, HANDLE_MODULE);
    REQUIRE(functions);
    for (size_t i = 0; i < MIN(count, module->library->kernels.count); i++)
        TRY(kernel_function(module->library->kernels.at[i], module->ctx, &functions[i]));
    return CUDA_SUCCESS;
}
