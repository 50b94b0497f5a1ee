#include "patch/patched.h"

static bool find_variable(const cubin_symbol *variable, uint64_t *address, void *context)
{
    (void)context;
    *address = ORIGINAL_VARIABLES + variable->offset_bytes;
    return true;
}

status patched_make(arena *mem, const cubin *file, const char *name, unsigned register_limit,
                    patched *out, diag *d)
{
    lifted *k = &out->original;
    status st;
    if ((st = lifted_decode(mem, file, name, k, d)) != ST_OK ||
        (st = lifted_lift(mem, k, d)) != ST_OK || (st = lifted_analyse(mem, k, NULL, d)) != ST_OK)
        return st;
    enum { MOST_PICKED_BYTES = 64 };
    uint32_t words_bytes = cubin_arguments_bytes(&k->kernel) / sizeof(uint64_t) * sizeof(uint64_t);
    patch_options options = {.register_limit = register_limit,
                             .picked = {0, MIN(words_bytes, MOST_PICKED_BYTES)},
                             .find_variable = find_variable};
    if ((st = patch_kernel(mem, &k->code, k->program, &options, &out->result, d)) != ST_OK ||
        (st = cubin_open(mem, out->result.cubin, &out->file, d)) != ST_OK)
        return st;
    return cubin_find_kernel(mem, &out->file, name, &out->twin, d);
}
