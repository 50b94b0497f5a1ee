/* Copies between the two homes of a variable, in the order of the launch's stream. */
#include "runtime/code/twin.h"

static void copy_part(CUdeviceptr to, CUdeviceptr from, uint64_t start, uint64_t end,
                      CUstream stream)
{
    if (start < end)
        DRIVER(cuMemcpyDtoDAsync_v2)(to + start, from + start, end - start, stream);
}

/* Each copy keeps the pointers that it was initialised with, which are its own module's. */
static void copy_between_pointers(const ptx_symbol *v, CUdeviceptr to, CUdeviceptr from,
                                  size_t size_bytes, CUstream stream)
{
    uint64_t start = 0;
    VEC_EACH (pointer, v->relocations) {
        copy_part(to, from, start, pointer->offset_bytes, stream);
        start = pointer->offset_bytes + pointer->size_bytes;
    }
    copy_part(to, from, start, size_bytes, stream);
}

static void copy_variables(module_code *code, const context *c, bool is_to_twin, CUstream stream)
{
    const twin *joint = joint_twin_if_built(code, c);
    if (!joint)
        return;
    VEC_EACH (v, code->ptx->variables) {
        CUdeviceptr in_twin, in_original;
        size_t size_bytes;
        if (joint_twin_owns(code, (*v)->name) &&
            !DRIVER(cuModuleGetGlobal_v2)(&in_twin, &size_bytes, joint->module, (*v)->name) &&
            module_find_variable(code->module, (*v)->name, &in_original, &size_bytes))
            copy_between_pointers(*v, is_to_twin ? in_twin : in_original,
                                  is_to_twin ? in_original : in_twin, size_bytes, stream);
    }
}

/* The twin is built first if need be, since it would start from the initial values later. */
void variables_lend(const kernel *k, context *c, CUstream stream)
{
    CUdeviceptr ignored;
    VEC_EACH (v, k->code->ptx->variables)
        joint_twin_find_variable(k->code, c, (*v)->name, &ignored);
    copy_variables(k->code, c, false, stream);
}

void variables_take_back(const kernel *k, const context *c, CUstream stream)
{
    copy_variables(k->code, c, true, stream);
}
