/* Hooks that load and unload modules. Loading only
 * remembers the image: a program with ten thousand kernels pays for those that it launches. */
#include "runtime/code/modules.h"

#include "base/file.h"
#include "cpu/runnable.h"
#include "image/closed.h"
#include "ptx/parse.h"
#include "runtime/code/tool.h"
#include "runtime/core/events.h"
#include "runtime/core/stacks.h"
#include "sass/sass.h"

static intmap modules; /* from a CUmodule or a CUlibrary; a library's CUmodules lead to it too */
static VEC(module *) all_modules;
static uint64_t generation;

uint64_t modules_generation(void)
{
    return generation;
}

void modules_outdate_decisions(void)
{
    generation++;
}

ON(understanding_lost, void)
{
    modules_outdate_decisions();
}

module *module_of_handle(const void *handle)
{
    return intmap_get(&modules, (uintptr_t)handle);
}

module *module_unseen(void)
{
    static module unseen = {.problem = "its module was not loaded through a documented call"};
    if (!unseen.mem) {
        unseen.mem = arena_create();
        VEC_PUSH(NULL, all_modules, &unseen);
    }
    return &unseen;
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

/* Users do not build these, so a flag for the compiler is no advice. */
static bool is_framework(const module *m)
{
    const char *file = m->host_path ? basename(m->host_path) : "";
    return text_starts_with(file, "libtorch_cuda") || text_starts_with(file, "xla_cuda");
}

static void read_image(module *m, const void *data, const char *path)
{
    diag d;
    str contents = {data};
    status st = data ? ST_OK : file_read(m->mem, path, &contents, &d);
    if (st == ST_OK)
        st = image_open(m->mem, contents.at, &m->image, &d);
    if (st != ST_OK) {
        m->problem = arena_printf(m->mem, "%s", d.message);
        return;
    }
    if (data && !m->image.is_static)
        image_retain(m->mem, &m->image);
    linker_add_units(&m->image);
}

/* With no data, the image is read from `path`. */
static CUresult after_load(CUresult result, void *const *handle, bool is_library, const void *data,
                           const char *path, const void *caller)
{
    if (result != CUDA_SUCCESS)
        return result;
    char *origin = module_path_at(data);
    origin = origin ? origin : module_path_at(caller);
    const char *file = origin ? basename(origin) : "";
    LOCKED;
    module *m = new_module(*handle, is_library);
    m->host_path = origin ? arena_printf(m->mem, "%s", origin) : NULL;
    /* Their licence forbids reading their code, PTX or not. */
    if (gpu_library_name(file))
        m->problem = arena_printf(m->mem, "they are %s's own", gpu_library_name(file));
    else
        read_image(m, data, path);
    free(origin);
    return result;
}

#define CALLER __builtin_return_address(0)

HOOK(cuModuleLoad, (CUmodule * out, const char *path))
{
    return after_load(DRIVER(cuModuleLoad)(out, path), (void **)out, false, NULL, path, CALLER);
}

HOOK(cuModuleLoadData, (CUmodule * out, const void *data))
{
    return after_load(DRIVER(cuModuleLoadData)(out, data), (void **)out, false, data, NULL, CALLER);
}

HOOK(cuModuleLoadFatBinary, (CUmodule * out, const void *data))
{
    return after_load(DRIVER(cuModuleLoadFatBinary)(out, data), (void **)out, false, data, NULL,
                      CALLER);
}

HOOK(cuModuleLoadDataEx,
     (CUmodule * out, const void *data, unsigned count, CUjit_option *options, void **values))
{
    CUresult result = DRIVER(cuModuleLoadDataEx)(out, data, count, options, values);
    return after_load(result, (void **)out, false, data, NULL, CALLER);
}

HOOK(cuLibraryLoadData,
     (CUlibrary * out, const void *data, CUjit_option *jit, void **jit_values, unsigned jit_count,
      CUlibraryOption *options, void **values, unsigned count))
{
    CUresult result =
        DRIVER(cuLibraryLoadData)(out, data, jit, jit_values, jit_count, options, values, count);
    return after_load(result, (void **)out, true, data, NULL, CALLER);
}

HOOK(cuLibraryLoadFromFile,
     (CUlibrary * out, const char *path, CUjit_option *jit, void **jit_values, unsigned jit_count,
      CUlibraryOption *options, void **values, unsigned count))
{
    CUresult result = DRIVER(cuLibraryLoadFromFile)(out, path, jit, jit_values, jit_count, options,
                                                    values, count);
    return after_load(result, (void **)out, true, NULL, path, CALLER);
}

HOOK(cuLibraryGetModule, (CUmodule * out, CUlibrary library))
{
    CUresult result = DRIVER(cuLibraryGetModule)(out, library);
    LOCKED;
    module *m = module_of_handle(library);
    if (result == CUDA_SUCCESS && m && module_of_handle(*out) != m) {
        intmap_put(&modules, (uintptr_t)*out, m);
        VEC_PUSH(m->mem, m->aliases, (module_alias){*out, context_current()});
    }
    return result;
}

static status read_ptx(module_code *code, const context *c, diag *d)
{
    module *m = code->module;
    ptx_units units = {0};
    diag cause;
    status st = c->is_cpu_device ? image_ptx_runnable(m->mem, &m->image, c->sm, &units, d)
                                 : image_ptx_for_device(m->mem, &m->image, c->sm, &units, d);
    if (st == ST_NOT_FOUND && is_framework(m))
        return DIAG(d, st, "%s has no PTX for them", basename(m->host_path));
    if (st == ST_OK && ptx_parse_units(m->mem, units.at, units.count, &code->ptx, &cause) != ST_OK)
        return DIAG(d, ST_BAD_INPUT, "its PTX could not be read: %s", cause.message);
    if (st == ST_OK)
        code->ptx->is_relocatable = m->image.units.count;
    return st;
}

static bool wants_machine_code(const context *c)
{
    return !c->is_cpu_device && settings()->machine_code != MACHINE_CODE_OFF &&
           memory_tool()->patch && sass_knows_architecture(c->sm);
}

/* PTX is preferred, since it names each variable. The cubin is kept only if there is none. */
static const char *read_code(module_code *code, const context *c, arena *unpacked)
{
    static closed_hosts hosts;
    module *m = code->module;
    diag d, of_cubin;
    cubin *file = ARENA_NEW(unpacked, cubin);
    str bytes = image_cubin_for_device(unpacked, &m->image, c->sm);
    bool is_open = bytes.length && cubin_open(unpacked, bytes, file, &of_cubin) == ST_OK;
    const char *library = closed_library_of(&hosts, m->host_path, &m->image, is_open ? file : NULL);
    if (library)
        return arena_printf(m->mem, "they are %s's own", library);
    bool is_wanted = bytes.length && wants_machine_code(c);
    bool has_ptx = !(is_open && is_wanted) || image_may_hold_ptx(&m->image, &file->elf);
    if (has_ptx && read_ptx(code, c, &d) == ST_OK)
        return NULL;
    code->ptx = NULL;
    if (is_wanted && !is_open)
        return arena_printf(m->mem, "their machine code could not be read: %s", of_cubin.message);
    if (is_wanted && (library = cubin_closed_library(file)))
        return arena_printf(m->mem, "they have no PTX, and are linked with %s", library);
    code->machine = is_wanted ? file : NULL;
    return is_wanted ? NULL : arena_printf(m->mem, "%s", d.message);
}

module_code *module_code_for(module *m, const context *c)
{
    VEC_EACH (code, m->codes)
        if ((*code)->sm == c->sm)
            return *code;
    module_code *code = ARENA_NEW(m->mem, module_code);
    *code = (module_code){m, c->sm, .problem = m->problem};
    VEC_PUSH(m->mem, m->codes, code);
    if (m->problem)
        return code;
    arena *unpacked = arena_create();
    code->problem = read_code(code, c, unpacked);
    if (code->machine)
        code->machine_mem = unpacked;
    else
        arena_destroy(unpacked);
    return code;
}

const cubin *module_cubin_beside_ptx(module_code *code, const context *c)
{
    if (code->machine_mem || !wants_machine_code(c))
        return code->beside_ptx;
    arena *mem = code->machine_mem = arena_create();
    cubin *file = ARENA_NEW(mem, cubin);
    str bytes = image_cubin_for_device(mem, &code->module->image, code->sm);
    if (bytes.length && cubin_open(mem, bytes, file, &(diag){0}) == ST_OK &&
        !cubin_closed_library(file))
        code->beside_ptx = file;
    return code->beside_ptx;
}

/* ---- Unloading ---- */

/* Those of one context, which has ended; or with NULL, all. */
static void forget_aliases(module *m, const context *ended)
{
    for (size_t i = m->aliases.count; i--;) {
        if (ended && m->aliases.at[i].context != ended)
            continue;
        if (module_of_handle(m->aliases.at[i].handle) == m)
            intmap_remove(&modules, (uintptr_t)m->aliases.at[i].handle);
        m->aliases.at[i] = VEC_POP(m->aliases);
    }
}

static void forget_module(module *m)
{
    VEC_EACH (code, m->codes)
        twins_retire(*code, NULL);
    if (m->codes.count)
        module_forget_variables(m);
    bindings_forget(m, NULL);
    forget_aliases(m, NULL);
    intmap_remove(&modules, (uintptr_t)m->handle);
    for (size_t i = all_modules.count; i--;)
        if (all_modules.at[i] == m)
            all_modules.at[i] = VEC_POP(all_modules);
    generation++;
    /* A program may exit while another of its threads launches, which still needs these. */
    m->is_unloaded = true;
    if (m->builders)
        return;
    VEC_EACH (code, m->codes) {
        VEC_EACH (k, (*code)->kernel_list)
            kernel_destroy(*k);
        if ((*code)->machine_mem)
            arena_destroy((*code)->machine_mem);
    }
    arena_destroy(m->mem);
}

static void before_unload(void *handle)
{
    shim_lock();
    module *m = module_of_handle(handle);
    if (m && m->handle == handle)
        forget_module(m);
    shim_unlock();
    twins_unload_retired();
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
    bindings_forget(NULL, c);
    for (size_t i = all_modules.count; i--;) {
        module *m = all_modules.at[i];
        VEC_EACH (code, m->codes)
            twins_retire(*code, c);
        forget_aliases(m, c);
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
