/* An output is known by its contents, since a program may copy it and end the link before loading.
 */
#include "runtime/code/modules.h"

#include "base/file.h"
#include "base/map.h"

typedef struct {
    arena *mem;
    image inputs; /* only its units */
    bool is_kept;
} link_record;

static intmap open_links, outputs; /* by handle, and by the hash of the output */

static link_record *record_of(CUlinkState link)
{
    link_record *record = intmap_get(&open_links, (uintptr_t)link);
    if (!record) {
        arena *mem = arena_create();
        record = ARENA_NEW(mem, link_record);
        record->mem = mem;
        intmap_put(&open_links, (uintptr_t)link, record);
    }
    return record;
}

/* A kernel that needs an input which we cannot read is guarded, with a note, when it is launched.
 */
static CUresult after_add(CUresult result, CUlinkState link, CUjitInputType type, str data,
                          const char *path)
{
    if (result != CUDA_SUCCESS || type == CU_JIT_INPUT_LIBRARY || type == CU_JIT_INPUT_NVVM)
        return result;
    diag ignored;
    image_list images = {0};
    LOCKED;
    link_record *record = record_of(link);
    str contents = {0};
    if (path) {
        file_read(record->mem, path, &contents, &ignored);
    } else if (data.at) {
        char *copy = arena_alloc(record->mem, data.length + 1);
        contents = (str){memcpy(copy, data.at, data.length), data.length};
    }
    if (contents.length && image_list_file(record->mem, contents, &images, &ignored) == ST_OK)
        VEC_EACH (img, images)
            VEC_PUSH(record->mem, record->inputs.units, img->bytes);
    return result;
}

HOOK(cuLinkAddData_v2, (CUlinkState link, CUjitInputType type, void *data, size_t size_bytes,
                        const char *name, unsigned count, CUjit_option *options, void **values))
{
    CUresult result =
        DRIVER(cuLinkAddData_v2)(link, type, data, size_bytes, name, count, options, values);
    return after_add(result, link, type, (str){data, size_bytes}, NULL);
}

HOOK(cuLinkAddFile_v2, (CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                        CUjit_option *options, void **values))
{
    CUresult result = DRIVER(cuLinkAddFile_v2)(link, type, path, count, options, values);
    return after_add(result, link, type, (str){0}, path);
}

static uint64_t hash_image(const image *img)
{
    return hash_bytes(img->bytes.at, img->bytes.length);
}

HOOK(cuLinkComplete, (CUlinkState link, void **output, size_t *size_bytes))
{
    CUresult result = DRIVER(cuLinkComplete)(link, output, size_bytes);
    LOCKED;
    link_record *record = intmap_get(&open_links, (uintptr_t)link);
    image linked;
    diag ignored;
    if (result == CUDA_SUCCESS && record && output &&
        image_open(record->mem, *output, &linked, &ignored) == ST_OK &&
        !intmap_get(&outputs, hash_image(&linked))) {
        intmap_put(&outputs, hash_image(&linked), record);
        record->is_kept = true;
    }
    return result;
}

HOOK(cuLinkDestroy, (CUlinkState link))
{
    shim_lock();
    link_record *record = intmap_remove(&open_links, (uintptr_t)link);
    if (record && !record->is_kept)
        arena_destroy(record->mem);
    shim_unlock();
    return DRIVER(cuLinkDestroy)(link);
}

void linker_add_units(image *img)
{
    const link_record *record =
        outputs.count && !img->is_static ? intmap_get(&outputs, hash_image(img)) : NULL;
    if (record)
        img->units = record->inputs.units;
}
