/* Targets that read binary images. */
#include "image/closed.h"
#include "image/cubin_write.h"
#include "image/image.h"
#include "targets.h"

static void find_ptx(arena *mem, str contents)
{
    image_list images;
    ptx_units units;
    diag d;
    if (image_list_file(mem, contents, &images, &d) != ST_OK)
        return;
    VEC_EACH (img, images) {
        image_retain(mem, img);
        image_device_runtime(img);
        if (image_ptx_for_device(mem, img, 90, &units, &d) != ST_OK)
            image_ptx_newest(mem, img, &units, &d);
    }
}

/* Fatbins, alone or in a host binary. */
void fuzz_fatbin(arena *mem, str input)
{
    find_ptx(mem, input);
}

/* Cubins, with their line tables and the PTX that is recovered from them. */
void fuzz_cubin(arena *mem, str input)
{
    if (elf_has_magic(input))
        find_ptx(mem, input);
}

static bool find_every_other(const cubin_symbol *variable, uint64_t *address, void *unused)
{
    (void)unused;
    *address = 1 << 20;
    return strlen(variable->name) % 2;
}

static void rewrite_kernel(arena *mem, const cubin_kernel *k)
{
    cubin_edit edit = {.code = k->code,
                       .registers = k->registers,
                       .added_stack_bytes = 16,
                       .added_parameter_bytes = 64,
                       .find_variable = find_every_other};
    VEC_PUSH(mem, edit.moves, ((cubin_move){16, 0}));
    VEC_PUSH(mem, edit.added_exits, 0);
    VEC_EACH (address, k->file->addresses)
        VEC_PUSH(mem, edit.used_addresses, address->offset_bytes);
    str bytes;
    cubin written;
    diag d;
    if (cubin_write_kernel(mem, k, &edit, &bytes, &d) == ST_OK)
        cubin_open(mem, bytes, &written, &d);
}

/* A cubin's kernels, read and written again. */
void fuzz_kernels(arena *mem, str input)
{
    cubin file;
    diag d;
    if (cubin_open(mem, input, &file, &d) != ST_OK)
        return;
    cubin_closed_library(&file);
    cubin_names names = cubin_kernel_names(mem, &file);
    VEC_EACH (name, names) {
        cubin_kernel k;
        cubin_function function;
        cubin_find_function(mem, &file, *name, &function, &d);
        if (cubin_find_kernel(mem, &file, *name, &k, &d) != ST_OK)
            continue;
        if (name == names.at)
            cubin_source_at(mem, cubin_read_lines(mem, &k), k.code.length / 2);
        rewrite_kernel(mem, &k);
    }
}
