/* Follows each CUfunction and CUkernel back to its module and its name. */
#include "runtime/code/kernel.h"
#include "runtime/core/unknown.h"

typedef struct {
    void *handle;
    module *module;
    const char *name;
    bool is_kernel_handle;
    const context *context; /* of a CUfunction */
    launchable last_use;
} binding;

static intmap bindings;               /* from a CUfunction or a CUkernel */
static uint64_t attribute_generation; /* of functions whose modules are not known */

uint64_t modules_attribute_generation(const module *m)
{
    return attribute_generation + m->attribute_generation;
}

static binding *bind_handle(void *handle, module *m, const char *name, bool is_kernel_handle)
{
    binding *b = intmap_get(&bindings, (uintptr_t)handle);
    if (!m || !name || (b && b->module == m && text_is(b->name, name)))
        return m ? b : NULL;
    b = ARENA_NEW(m->mem, binding);
    *b = (binding){handle, m, arena_printf(m->mem, "%s", name), is_kernel_handle};
    b->context = is_kernel_handle ? NULL : m->context ? m->context : context_current();
    intmap_put(&bindings, (uintptr_t)handle, b);
    return b;
}

static CUresult after_get_kernel(CUresult result, void *const *handle, void *owner,
                                 const char *name, bool is_kernel_handle)
{
    LOCKED;
    if (result == CUDA_SUCCESS)
        bind_handle(*handle, module_of_handle(owner), name, is_kernel_handle);
    return result;
}

HOOK(cuModuleGetFunction, (CUfunction * out, CUmodule owner, const char *name))
{
    return after_get_kernel(DRIVER(cuModuleGetFunction)(out, owner, name), (void **)out, owner,
                            name, false);
}

HOOK(cuLibraryGetKernel, (CUkernel * out, CUlibrary owner, const char *name))
{
    return after_get_kernel(DRIVER(cuLibraryGetKernel)(out, owner, name), (void **)out, owner, name,
                            true);
}

static CUresult function_of_kernel(CUfunction *out, CUkernel handle)
{
    CUresult result = DRIVER(cuKernelGetFunction)(out, handle);
    LOCKED;
    const binding *b = intmap_get(&bindings, (uintptr_t)handle);
    if (result == CUDA_SUCCESS && b && (void *)*out != handle)
        bind_handle(*out, b->module, b->name, false);
    return result;
}

HOOK(cuKernelGetFunction, (CUfunction * out, CUkernel handle))
{
    return function_of_kernel(out, handle);
}

/* A graph's node gives the CUfunction behind a CUkernel, whose CUmodule we have never seen. */
static module *module_of_function(CUfunction function, const char *name)
{
    CUmodule owner = NULL;
    DRIVER(cuFuncGetModule)(&owner, function);
    module *m = module_of_handle(owner);
    for (size_t i = 0; !m && i < bindings.capacity; i++) {
        const binding *b = bindings.slots[i].value;
        CUfunction behind;
        if (b && b->is_kernel_handle && text_is(b->name, name) &&
            !DRIVER(cuKernelGetFunction)(&behind, b->handle) && behind == function)
            m = b->module;
    }
    return m;
}

/* For a handle that came another way, such as by enumeration. Older drivers cannot tell. */
static binding *identify(void *handle)
{
    const char *name = NULL;
    CUlibrary library = NULL;
    bool is_kernel_handle = DRIVER(cuFuncGetName)(&name, handle) != CUDA_SUCCESS;
    if (is_kernel_handle && DRIVER(cuKernelGetName)(&name, handle) == CUDA_SUCCESS)
        DRIVER(cuKernelGetLibrary)(&library, handle);
    module *m = is_kernel_handle ? module_of_handle(library) : module_of_function(handle, name);
    return bind_handle(handle, m ? m : module_unseen(), name, is_kernel_handle);
}

const launchable *modules_find_launchable(void *handle, const context *c)
{
    binding *b = intmap_get(&bindings, (uintptr_t)handle);
    if (!b && (!handle || !(b = identify(handle))))
        return NULL;
    if (b->last_use.kernel && b->last_use.context_id == c->id)
        return &b->last_use;
    CUfunction original = handle;
    if (b->is_kernel_handle && function_of_kernel(&original, handle) != CUDA_SUCCESS)
        return NULL;
    int frame_bytes = 0;
    DRIVER(cuFuncGetAttribute)(&frame_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, original);
    b->last_use = (launchable){.kernel = kernel_named(module_code_for(b->module, c), b->name),
                               .original = original,
                               .frame_bytes = frame_bytes,
                               .context_id = c->id};
    return &b->last_use;
}

static CUresult after_set_attribute(CUresult result, const void *handle, CUfunction_attribute which)
{
    if (result == CUDA_SUCCESS)
        unknown_check_function_attribute(which);
    LOCKED;
    const binding *b = intmap_get(&bindings, (uintptr_t)handle);
    ++*(b ? &b->module->attribute_generation : &attribute_generation);
    return result;
}

HOOK(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute which, int value))
{
    return after_set_attribute(DRIVER(cuFuncSetAttribute)(function, which, value), function, which);
}

HOOK(cuKernelSetAttribute,
     (CUfunction_attribute which, int value, CUkernel handle, CUdevice device))
{
    return after_set_attribute(DRIVER(cuKernelSetAttribute)(which, value, handle, device), handle,
                               which);
}

void bindings_forget(const module *m, const context *ended)
{
    VEC(uint64_t) keys = {0};
    for (size_t i = 0; i < bindings.capacity; i++) {
        const binding *b = bindings.slots[i].value;
        if (b && (m ? b->module == m : b->context == ended))
            VEC_PUSH(NULL, keys, bindings.slots[i].key);
    }
    VEC_EACH (key, keys)
        intmap_remove(&bindings, *key);
    VEC_FREE(keys);
}
