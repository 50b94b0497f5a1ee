/* Hooks that load and unload modules and hand out their kernels and variables. Loading only
 * remembers the image: a program with ten thousand kernels pays for those that it launches. */
#include "runtime/modules.h"

#include "base/file.h"
#include "ptx/parse.h"
#include "runtime/kernel.h"
#include "runtime/objects.h"
#include "runtime/twin.h"

typedef struct {
    void *handle;
    module *module;
    const char *name;
    bool is_kernel_handle;
    launchable last_use;
} binding;

static intmap modules;  /* from a CUmodule or a CUlibrary; a library's CUmodules lead to it too */
static intmap bindings; /* from a CUfunction or a CUkernel */
static VEC(module *) all_modules;
static uint64_t attribute_generation, generation;

uint64_t modules_attribute_generation(void)
{
    return attribute_generation;
}

uint64_t modules_generation(void)
{
    return generation;
}

static module *new_module(void *handle, bool is_library)
{
    arena *mem = arena_create();
    module *m = ARENA_NEW(mem, module);
    *m = (module){mem, handle, is_library, is_library ? NULL : context_current()};
    intmap_put(&modules, (uintptr_t)handle, m);
    VEC_PUSH(NULL, all_modules, m);
    return m;
}

/* With no data, the image is read from `path`. */
static CUresult after_load(CUresult result, void *const *handle, bool is_library, const void *data,
                           const char *path)
{
    if (result != CUDA_SUCCESS)
        return result;
    diag d;
    str contents = {data};
    shim_lock();
    module *m = new_module(*handle, is_library);
    status st = data ? ST_OK : file_read(m->mem, path, &contents, &d);
    if (st == ST_OK)
        st = image_open(m->mem, contents.at, &m->image, &d);
    if (st != ST_OK)
        m->problem = arena_printf(m->mem, "%s", d.message);
    else if (data && !m->image.is_static)
        image_retain(m->mem, &m->image);
    shim_unlock();
    return result;
}

HOOK(cuModuleLoad, (CUmodule * out, const char *path))
{
    return after_load(DRIVER(cuModuleLoad)(out, path), (void **)out, false, NULL, path);
}

HOOK(cuModuleLoadData, (CUmodule * out, const void *data))
{
    return after_load(DRIVER(cuModuleLoadData)(out, data), (void **)out, false, data, NULL);
}

HOOK(cuModuleLoadFatBinary, (CUmodule * out, const void *data))
{
    return after_load(DRIVER(cuModuleLoadFatBinary)(out, data), (void **)out, false, data, NULL);
}

HOOK(cuModuleLoadDataEx,
     (CUmodule * out, const void *data, unsigned count, CUjit_option *options, void **values))
{
    CUresult result = DRIVER(cuModuleLoadDataEx)(out, data, count, options, values);
    return after_load(result, (void **)out, false, data, NULL);
}

HOOK(cuLibraryLoadData,
     (CUlibrary * out, const void *data, CUjit_option *jit, void **jit_values, unsigned jit_count,
      CUlibraryOption *options, void **values, unsigned count))
{
    CUresult result =
        DRIVER(cuLibraryLoadData)(out, data, jit, jit_values, jit_count, options, values, count);
    return after_load(result, (void **)out, true, data, NULL);
}

HOOK(cuLibraryLoadFromFile,
     (CUlibrary * out, const char *path, CUjit_option *jit, void **jit_values, unsigned jit_count,
      CUlibraryOption *options, void **values, unsigned count))
{
    CUresult result = DRIVER(cuLibraryLoadFromFile)(out, path, jit, jit_values, jit_count, options,
                                                    values, count);
    return after_load(result, (void **)out, true, NULL, path);
}

module_code *module_code_for(module *m, const context *c)
{
    VEC_EACH (code, m->codes)
        if ((*code)->sm == c->sm)
            return *code;
    module_code *code = ARENA_NEW(m->mem, module_code);
    *code = (module_code){m, c->sm, .problem = m->problem};
    VEC_PUSH(m->mem, m->codes, code);
    ptx_units units = {0};
    diag d;
    if (m->problem)
        return code;
    if (image_ptx_for_device(m->mem, &m->image, c->sm, &units, &d) != ST_OK)
        code->problem = arena_printf(m->mem, "%s", d.message);
    else if (ptx_parse_units(m->mem, units.at, units.count, &code->ptx, &d) != ST_OK)
        code->problem = arena_printf(m->mem, "its PTX could not be read: %s", d.message);
    return code;
}

/* ---- Kernels ---- */

static binding *bind(void *handle, module *m, const char *name, bool is_kernel_handle)
{
    binding *b = intmap_get(&bindings, (uintptr_t)handle);
    if (!m || !name || (b && b->module == m && text_is(b->name, name)))
        return m ? b : NULL;
    b = ARENA_NEW(m->mem, binding);
    *b = (binding){handle, m, arena_printf(m->mem, "%s", name), is_kernel_handle};
    intmap_put(&bindings, (uintptr_t)handle, b);
    return b;
}

static CUresult after_get_kernel(CUresult result, void *const *handle, void *owner,
                                 const char *name, bool is_kernel_handle)
{
    shim_lock();
    if (result == CUDA_SUCCESS)
        bind(*handle, intmap_get(&modules, (uintptr_t)owner), name, is_kernel_handle);
    shim_unlock();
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
    shim_lock();
    const binding *b = intmap_get(&bindings, (uintptr_t)handle);
    if (result == CUDA_SUCCESS && b && (void *)*out != handle)
        bind(*out, b->module, b->name, false);
    shim_unlock();
    return result;
}

HOOK(cuKernelGetFunction, (CUfunction * out, CUkernel handle))
{
    return function_of_kernel(out, handle);
}

HOOK(cuLibraryGetModule, (CUmodule * out, CUlibrary library))
{
    CUresult result = DRIVER(cuLibraryGetModule)(out, library);
    shim_lock();
    module *m = intmap_get(&modules, (uintptr_t)library);
    if (result == CUDA_SUCCESS && m)
        intmap_put(&modules, (uintptr_t)*out, m);
    shim_unlock();
    return result;
}

/* A graph's node gives the CUfunction behind a CUkernel, whose CUmodule we have never seen. */
static module *module_of_function(CUfunction function, const char *name)
{
    CUmodule owner = NULL;
    DRIVER(cuFuncGetModule)(&owner, function);
    module *m = intmap_get(&modules, (uintptr_t)owner);
    for (size_t i = 0; !m && i < bindings.capacity; i++) {
        const binding *b = bindings.slots[i].value;
        CUfunction behind;
        if (b && b->is_kernel_handle && text_is(b->name, name) &&
            !DRIVER(cuKernelGetFunction)(&behind, b->handle) && behind == function)
            m = b->module;
    }
    return m;
}

#if CUDA_VERSION < 12050
CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel handle);
CUresult cuKernelGetName(const char **name, CUkernel handle);
CUresult cuFuncGetName(const char **name, CUfunction handle);
#endif

/* For a handle that came another way, such as by enumeration. Older drivers cannot tell. */
static binding *identify(void *handle)
{
    static module unseen = {.problem = "its module was not loaded through a documented call"};
    const char *name = NULL;
    CUlibrary library = NULL;
    bool is_kernel_handle = DRIVER(cuFuncGetName)(&name, handle) != CUDA_SUCCESS;
    if (is_kernel_handle && DRIVER(cuKernelGetName)(&name, handle) == CUDA_SUCCESS)
        DRIVER(cuKernelGetLibrary)(&library, handle);
    module *m = is_kernel_handle ? intmap_get(&modules, (uintptr_t)library)
                                 : module_of_function(handle, name);
    if (!unseen.mem) {
        unseen.mem = arena_create();
        VEC_PUSH(NULL, all_modules, &unseen);
    }
    return bind(handle, m ? m : &unseen, name, is_kernel_handle);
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
    b->last_use =
        (launchable){kernel_named(module_code_for(b->module, c), b->name), original, c->id};
    return &b->last_use;
}

static CUresult after_set_attribute(CUresult result)
{
    shim_lock();
    attribute_generation++;
    shim_unlock();
    return result;
}

HOOK(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute which, int value))
{
    return after_set_attribute(DRIVER(cuFuncSetAttribute)(function, which, value));
}

HOOK(cuKernelSetAttribute,
     (CUfunction_attribute which, int value, CUkernel handle, CUdevice device))
{
    return after_set_attribute(DRIVER(cuKernelSetAttribute)(which, value, handle, device));
}

/* ---- Variables ---- */

bool module_find_variable(const module *m, const char *name, CUdeviceptr *address,
                          size_t *size_bytes)
{
    if (!m->is_library)
        return DRIVER(cuModuleGetGlobal_v2)(address, size_bytes, m->handle, name) == CUDA_SUCCESS;
    return DRIVER(cuLibraryGetGlobal)(address, size_bytes, m->handle, name) == CUDA_SUCCESS ||
           DRIVER(cuLibraryGetManaged)(address, size_bytes, m->handle, name) == CUDA_SUCCESS;
}

void module_record_variable(module *m, context *c, const char *name, CUdeviceptr address,
                            size_t size_bytes)
{
    const object *known = objects_find(address);
    if (!size_bytes || (known && known->state == STATE_LIVE))
        return;
    const ptx_symbol *declared = NULL;
    VEC_EACH (code, m->codes)
        declared = (*code)->ptx ? ptx_module_find((*code)->ptx, name) : declared;
    objects_add(
        &(object){address, size_bytes, address, address + size_bytes,
                  declared && declared->space == SPACE_CONST ? OBJECT_CONSTANT : OBJECT_GLOBAL,
                  .context = c, .name = intern_text(name), .storage = m});
}

void module_record_variables(module_code *code, context *c)
{
    VEC_EACH (id, code->listed_in)
        if (*id == c->id)
            return;
    VEC_PUSH(code->module->mem, code->listed_in, c->id);
    VEC_EACH (v, code->ptx->variables) {
        CUdeviceptr address;
        size_t size_bytes;
        if (((*v)->space == SPACE_GLOBAL || (*v)->space == SPACE_CONST) &&
            !joint_twin_owns(code, (*v)->name) &&
            module_find_variable(code->module, (*v)->name, &address, &size_bytes))
            module_record_variable(code->module, c, (*v)->name, address, size_bytes);
    }
}

/* A variable that holds function pointers lives in the twin that can call them. */
static CUresult after_get_variable(CUresult result, void *owner, const char *name,
                                   CUdeviceptr address, size_t size_bytes, CUdeviceptr *address_out,
                                   size_t *size_out)
{
    shim_lock();
    module *m = result == CUDA_SUCCESS ? intmap_get(&modules, (uintptr_t)owner) : NULL;
    context *c = m ? context_current() : NULL;
    if (c) {
        joint_twin_find_variable(module_code_for(m, c), c, name, &address);
        module_record_variable(m, c, name, address, size_bytes);
    }
    shim_unlock();
    if (result == CUDA_SUCCESS && address_out)
        *address_out = address;
    if (result == CUDA_SUCCESS && size_out)
        *size_out = size_bytes;
    return result;
}

#define VARIABLE_HOOK(function, owner_type)                                                  \
    HOOK(function,                                                                           \
         (CUdeviceptr * address_out, size_t * size_out, owner_type owner, const char *name)) \
    {                                                                                        \
        CUdeviceptr address = 0;                                                             \
        size_t size_bytes = 0;                                                               \
        CUresult result = address_out || size_out                                            \
                              ? DRIVER(function)(&address, &size_bytes, owner, name)         \
                              : DRIVER(function)(NULL, NULL, owner, name);                   \
        return after_get_variable(result, owner, name, address, size_bytes, address_out,     \
                                  size_out);                                                 \
    }

VARIABLE_HOOK(cuModuleGetGlobal_v2, CUmodule)
VARIABLE_HOOK(cuLibraryGetGlobal, CUlibrary)
VARIABLE_HOOK(cuLibraryGetManaged, CUlibrary)

/* ---- Unloading ---- */

static void remove_entries(intmap *map, const module *m, bool are_bindings)
{
    VEC(uint64_t) keys = {0};
    for (const intmap_slot *slot = map->slots; slot && slot < map->slots + map->capacity; slot++)
        if (slot->value && (are_bindings ? ((binding *)slot->value)->module : slot->value) == m)
            VEC_PUSH(NULL, keys, slot->key);
    VEC_EACH (key, keys)
        intmap_remove(map, *key);
    VEC_FREE(keys);
}

static void forget_variables(const module *m)
{
    object_list all = objects_all();
    VEC_EACH (o, all)
        if ((*o)->source == FROM_PROGRAM && (*o)->storage == m)
            objects_forget(*o);
    VEC_FREE(all);
}

static void forget_module(module *m)
{
    VEC_EACH (code, m->codes) {
        twins_unload(*code, NULL);
        VEC_EACH (k, (*code)->kernel_list)
            kernel_destroy(*k);
    }
    if (m->codes.count)
        forget_variables(m);
    remove_entries(&bindings, m, true);
    remove_entries(&modules, m, false);
    for (size_t i = all_modules.count; i--;)
        if (all_modules.at[i] == m)
            all_modules.at[i] = VEC_POP(all_modules);
    generation++;
    arena_destroy(m->mem);
}

static void before_unload(void *handle)
{
    shim_lock();
    module *m = intmap_get(&modules, (uintptr_t)handle);
    if (m && m->handle == handle)
        forget_module(m);
    shim_unlock();
}

HOOK(cuModuleUnload, (CUmodule handle))
{
    before_unload(handle);
    return DRIVER(cuModuleUnload)(handle);
}

HOOK(cuLibraryUnload, (CUlibrary handle))
{
    before_unload(handle);
    return DRIVER(cuLibraryUnload)(handle);
}

void modules_end_with(const context *c)
{
    generation++;
    for (size_t i = all_modules.count; i--;) {
        module *m = all_modules.at[i];
        VEC_EACH (code, m->codes)
            twins_unload(*code, c);
        if (m->context == c)
            forget_module(m);
    }
}

void modules_list_kernels(void)
{
    VEC_EACH (m, all_modules)
        VEC_EACH (code, (*m)->codes)
            VEC_EACH (k, (*code)->kernel_list)
                kernel_send_summary(*k);
}
