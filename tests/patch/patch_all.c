/* patch_all CUBIN [REGISTERS [KERNEL OUTPUT]]: patches every access of every kernel, and prints
 * what that takes. With a kernel's name, writes its twin. */
#include "base/file.h"
#include "sass/lift/lift.h"
#include "sass/patch/patch.h"

#include <stdio.h>

static bool find_variable(const cubin_symbol *variable, uint64_t *address, void *context)
{
    (void)context;
    *address = (UINT64_C(1) << 40) + variable->offset_bytes;
    return true;
}

static status patch(arena *mem, const cubin *file, const char *name, unsigned register_limit,
                    patched_kernel *out, diag *d)
{
    cubin_kernel k;
    sass_code code;
    ptx_module *m = ARENA_NEW(mem, ptx_module);
    status st;
    if ((st = cubin_find_kernel(mem, file, name, &k, d)) != ST_OK ||
        (st = sass_read_kernel(mem, &k, &code, d)) != ST_OK ||
        (st = sass_lift(mem, &code, m, d)) != ST_OK)
        return st;
    const program *lifted = program_analyse(m, NULL);
    if (lifted->excess)
        return DIAG(d, ST_UNSUPPORTED, "%s", lifted->excess);
    patch_options options = {.register_limit = register_limit ? register_limit : k.registers,
                             .picked = {0, cubin_arguments_bytes(&k) / 8 * 8},
                             .find_variable = find_variable};
    cubin twin_file;
    cubin_kernel twin;
    if ((st = patch_kernel(mem, &code, lifted, &options, out, d)) != ST_OK ||
        (st = cubin_open(mem, out->cubin, &twin_file, d)) != ST_OK ||
        (st = cubin_find_kernel(mem, &twin_file, name, &twin, d)) != ST_OK)
        return st;
    printf("patched places=%zu registers=%u>%u parameter=%u look-ups=%d unchecked=%s %s\n",
           out->layout.places.count, k.registers, twin.registers,
           patch_parameter_bytes(&out->parameter), out->layout.looks_up_ranges,
           out->unchecked ? out->unchecked : "none", name);
    return ST_OK;
}

static bool save(str bytes, const char *path)
{
    FILE *file = fopen(path, "wb");
    return file && fwrite(bytes.at, 1, bytes.length, file) == bytes.length && !fclose(file);
}

int main(int argc, char **argv)
{
    arena *mem = arena_create();
    str bytes;
    cubin file;
    diag d;
    if (argc < 2 || argc == 4 || file_read(mem, argv[1], &bytes, &d) != ST_OK ||
        cubin_open(mem, bytes, &file, &d) != ST_OK)
        return 2;
    bool has_failed = false;
    cubin_names names = cubin_kernel_names(mem, &file);
    VEC_EACH (name, names) {
        if (argc > 3 && !text_is(*name, argv[3]))
            continue;
        arena *scratch = arena_create();
        patched_kernel out;
        if (patch(scratch, &file, *name, argc > 2 ? strtoul(argv[2], NULL, 10) : 255, &out, &d)) {
            printf("refused: %s: %s\n", d.message, *name);
            has_failed = true;
        } else if (argc > 3) {
            has_failed |= !save(out.cubin, argv[4]);
        }
        arena_destroy(scratch);
    }
    arena_destroy(mem);
    return has_failed;
}
