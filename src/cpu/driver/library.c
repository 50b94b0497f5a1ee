/* Libraries: images, the PTX in them, and their kernels. */
#include "base/file.h"
#include "cpu/driver/module.h"
#include "cpu/driver/queue.h"
#include "cpu/failure.h"
#include "cpu/runnable.h"
#include "ptx/parse.h"

#include <stdio.h>

static void **option_value(jit_options options, CUjit_option name)
{
    for (unsigned i = 0; options.names && options.values && i < options.count; i++)
        if (options.names[i] == name)
            return &options.values[i];
    return NULL;
}

static bool write_log(jit_options options, CUjit_option buffer_name, CUjit_option size_name,
                      const char *text)
{
    void **buffer = option_value(options, buffer_name), **size = option_value(options, size_name);
    if (!buffer || !*buffer || !size || !*size)
        return false;
    snprintf(*buffer, (unsigned)address_of(*size), "%s", text);
    *size = pointer_at(strlen(*buffer));
    return true;
}

bool jit_options_answer(jit_options options, const char *error)
{
    write_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
    return write_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, error);
}

static void add_kernel(CUlibrary library, const ptx_function *signature)
{
    CUkernel kernel = ARENA_NEW(library->mem, struct CUkern_st);
    *kernel = (struct CUkern_st){library, signature, library->kernels.count};
    for (int device = 0; device < MAX_DEVICES; device++)
        for (int attribute = 0; attribute < CU_FUNC_ATTRIBUTE_MAX; attribute++)
            kernel->attributes[device][attribute] = ATTRIBUTE_UNSET;
    handle_add(kernel, HANDLE_KERNEL);
    VEC_PUSH(library->mem, library->kernels, kernel);
    strmap_put(library->mem, &library->kernels_by_name, str_of(signature->symbol->name), kernel);
}

status parse_bodies(ptx_module *m, diag *d)
{
    VEC_EACH (f, m->functions)
        if ((*f)->is_defined)
            TRY(ptx_parse_body(*f, d));
    return ST_OK;
}

static CUresult outline(CUlibrary library, diag *d)
{
    status st = image_ptx_runnable(library->mem, &library->image, devices.sm, &library->units, d);
    if (st != ST_OK)
        return st == ST_NOT_FOUND ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_IMAGE;
    ptx_module *m;
    if (ptx_parse_units(library->mem, library->units.at, library->units.count, &m, d) != ST_OK)
        return CUDA_ERROR_INVALID_PTX;
    /* Whoever loads text expects to hear of its errors now. */
    if (library->is_text && parse_bodies(m, d) != ST_OK)
        return CUDA_ERROR_INVALID_PTX;
    VEC_EACH (f, m->functions)
        if ((*f)->is_kernel && (*f)->is_defined)
            add_kernel(library, *f);
    library->outline = m;
    return CUDA_SUCCESS;
}

CUresult library_outline(CUlibrary library)
{
    diag d;
    CUresult result = library->outline ? CUDA_SUCCESS : outline(library, &d);
    if (result)
        device_fail("cannot load a module: %s", d.message);
    return result;
}

static bool is_text(str bytes)
{
    static const char elf_magic[] = "\177ELF", fatbin_magic[] = "\x50\xed\x55\xba";
    str magic = {bytes.at, MIN(bytes.length, 4)};
    return !str_is(magic, elf_magic) && !str_is(magic, fatbin_magic);
}

static CUresult library_open(CUlibrary library, const void *data, bool data_stays, diag *d)
{
    if (image_open(library->mem, data, &library->image, d) != ST_OK)
        return CUDA_ERROR_INVALID_IMAGE;
    if (!data_stays)
        image_retain(library->mem, &library->image);
    library->is_text = is_text(library->image.bytes);
    return library->is_text ? outline(library, d) : CUDA_SUCCESS;
}

CUresult library_create(const void *data, bool data_stays, jit_options options, CUlibrary *out)
{
    REQUIRE(data && out);
    CUlibrary library = handle_new(sizeof *library, HANDLE_LIBRARY);
    library->mem = arena_create();
    diag d;
    CUresult result = library_open(library, data, data_stays, &d);
    bool logged = jit_options_answer(options, result ? d.message : "");
    if (!result)
        ANSWER(out, library);
    if (!logged)
        device_say("cannot load a module: %s", d.message);
    library_destroy(library);
    return result;
}

void library_destroy(CUlibrary library)
{
    library->is_private = false; /* or its module would destroy it again */
    while (library->modules.count)
        module_destroy(VEC_LAST(library->modules));
    VEC_EACH (kernel, library->kernels)
        handle_remove(*kernel);
    VEC_EACH (variable, library->managed)
        allocation_free(*variable);
    arena_destroy(library->mem);
    handle_free(library);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *data, CUjit_option *jit_names,
                           void **jit_values, unsigned jit_count, CUlibraryOption *names,
                           void **values, unsigned count)
{
    ENTER();
    REQUIRE(!count || (names && values));
    bool data_stays = false;
    for (unsigned i = 0; i < count; i++)
        data_stays |= names[i] == CU_LIBRARY_BINARY_IS_PRESERVED && values[i];
    return library_create(data, data_stays, (jit_options){jit_count, jit_names, jit_values},
                          library);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_names,
                               void **jit_values, unsigned jit_count, CUlibraryOption *names,
                               void **values, unsigned count)
{
    REQUIRE(path && (!count || (names && values)));
    arena *mem = arena_create();
    str contents;
    diag d;
    CUresult result = CUDA_ERROR_FILE_NOT_FOUND;
    if (file_read(mem, path, &contents, &d) == ST_OK)
        result = cuLibraryLoadData(library, contents.at, jit_names, jit_values, jit_count, NULL,
                                   NULL, 0);
    arena_destroy(mem);
    return result;
}

CUresult cuLibraryUnload(CUlibrary library)
{
    ENTER_HANDLE(library, HANDLE_LIBRARY);
    for (size_t i = 0; i < library->modules.count; i++)
        queue_wait_context(library->modules.at[i]->ctx);
    library_destroy(library);
    return CUDA_SUCCESS;
}

static CUresult library_get(CUlibrary library)
{
    REQUIRE_HANDLE(library, HANDLE_LIBRARY);
    return library_outline(library);
}

CUresult cuLibraryGetKernel(CUkernel *out, CUlibrary library, const char *name)
{
    ENTER();
    TRY(library_get(library));
    REQUIRE(name);
    CUkernel kernel = strmap_get(&library->kernels_by_name, str_of(name));
    REQUIRE_OR(kernel, CUDA_ERROR_NOT_FOUND);
    ANSWER(out, kernel);
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library)
{
    ENTER();
    TRY(library_get(library));
    ANSWER(count, library->kernels.count);
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned count, CUlibrary library)
{
    ENTER();
    TRY(library_get(library));
    REQUIRE(kernels);
    for (size_t i = 0; i < MIN(count, library->kernels.count); i++)
        kernels[i] = library->kernels.at[i];
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    ENTER_CONTEXT(ctx);
    REQUIRE_HANDLE(library, HANDLE_LIBRARY);
    REQUIRE(module);
    return library_module(library, ctx, module);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size_bytes, CUlibrary library,
                            const char *name)
{
    CUmodule module;
    TRY(cuLibraryGetModule(&module, library));
    return cuModuleGetGlobal_v2(address, size_bytes, module, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size_bytes, CUlibrary library,
                             const char *name)
{
    ENTER();
    TRY(cuLibraryGetGlobal(address, size_bytes, library, name));
    return strmap_get(&library->managed_by_name, str_of(name)) ? CUDA_SUCCESS
                                                               : CUDA_ERROR_NOT_FOUND;
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
    ENTER_HANDLE(kernel, HANDLE_KERNEL);
    ANSWER(library, kernel->library);
}
