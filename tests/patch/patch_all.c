/* patch_all CUBIN [REGISTERS [KERNEL OUTPUT]]: patches every access of every kernel, and prints
 * what that takes. With a kernel's name, writes its twin. */
#include "base/file.h"
#include "patch/patched.h"

#include <stdio.h>

static void describe(const patched *k)
{
    printf("patched places=%zu registers=%u>%u parameter=%u look-ups=%d unchecked=%s %s\n",
           k->result.layout.places.count, k->original.kernel.registers, k->twin.registers,
           patch_parameter_bytes(&k->result.parameter), k->result.layout.looks_up_ranges,
           k->result.unchecked ? k->result.unchecked : "none", k->twin.name);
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
        patched k;
        unsigned limit = argc > 2 ? strtoul(argv[2], NULL, 10) : UINT8_MAX;
        if (patched_make(scratch, &file, *name, limit, &k, &d) != ST_OK) {
            printf("refused: %s: %s\n", d.message, *name);
            has_failed = true;
        } else {
            describe(&k);
            has_failed |= argc > 3 && !save(k.result.cubin, argv[4]);
        }
        arena_destroy(scratch);
    }
    arena_destroy(mem);
    return has_failed;
}
