/* Linking at run time. The result is PTX, which is what this driver loads. */
#include "base/file.h"
#include "cpu/driver/module.h"
#include "cpu/failure.h"
#include "cpu/runnable.h"
#include "ptx/parse.h"
#include "ptx/print.h"

struct CUlinkState_st {
    arena *mem;
    jit_options options;
    ptx_units units;
    strbuf output;
};

static CUresult link_fail(CUlinkState link, CUresult error, const diag *d)
{
    if (!jit_options_answer(link->options, d->message))
        device_say("cannot link: %s", d->message);
    return error;
}

CUresult cuLinkCreate_v2(unsigned count, CUjit_option *names, void **values, CUlinkState *link)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(link);
    *link = handle_new(sizeof **link, HANDLE_LINK);
    **link = (struct CUlinkState_st){arena_create(), {count, names, values}};
    return CUDA_SUCCESS;
}

static status add_images(CUlinkState link, str contents, diag *d)
{
    image_list images = {0};
    status st = image_list_file(link->mem, contents, &images, d);
    for (size_t i = 0; st == ST_OK && i < images.count; i++) {
        ptx_units units = {0};
        st = image_ptx_runnable(link->mem, &images.at[i], devices.sm, &units, d);
        VEC_EACH (unit, units)
            VEC_PUSH(link->mem, link->units, *unit);
    }
    return st;
}

CUresult cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void *data, size_t size_bytes,
                          __attribute__((unused)) const char *name, unsigned count,
                          CUjit_option *names, void **values)
{
    ENTER_HANDLE(link, HANDLE_LINK);
    REQUIRE(data && size_bytes && (!count || (names && values)));
    if (type == CU_JIT_INPUT_LIBRARY || type == CU_JIT_INPUT_NVVM) {
        device_lacks("linking an archive or NVVM code");
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    if (type == CU_JIT_INPUT_PTX)
        size_bytes = strnlen(data, size_bytes);
    char *copy = memcpy(arena_alloc(link->mem, size_bytes + 1), data, size_bytes);
    diag d;
    if (add_images(link, (str){copy, size_bytes}, &d) != ST_OK)
        return link_fail(link, CUDA_ERROR_INVALID_IMAGE, &d);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                          CUjit_option *names, void **values)
{
    ENTER_HANDLE(link, HANDLE_LINK);
    REQUIRE(path);
    str contents;
    diag d;
    if (file_read(link->mem, path, &contents, &d) != ST_OK)
        return link_fail(link, CUDA_ERROR_FILE_NOT_FOUND, &d);
    return cuLinkAddData_v2(link, type, (char *)contents.at, contents.length, path, count, names,
                            values);
}

CUresult cuLinkComplete(CUlinkState link, void **data, size_t *size_bytes)
{
    ENTER_HANDLE(link, HANDLE_LINK);
    REQUIRE(link->units.count);
    ptx_module *m;
    diag d;
    if (ptx_parse_units(link->mem, link->units.at, link->units.count, &m, &d) != ST_OK ||
        parse_bodies(m, &d) != ST_OK)
        return link_fail(link, CUDA_ERROR_INVALID_PTX, &d);
    strbuf_free(&link->output);
    ptx_print(m, &link->output);
    jit_options_answer(link->options, "");
    OFFER(size_bytes, link->output.length + 1);
    ANSWER(data, link->output.at);
}

CUresult cuLinkDestroy(CUlinkState link)
{
    ENTER_HANDLE(link, HANDLE_LINK);
    strbuf_free(&link->output);
    arena_destroy(link->mem);
    handle_free(link);
    return CUDA_SUCCESS;
}
