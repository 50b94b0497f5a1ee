/* Thrust's and CUB's algorithms. Their kernels are not the user's, and their dispatch code is long,
 * so a call is summed up as "may write any device memory" and counted as unknown. */
#include "check/run/models/models.h"

#include "report/diagnose/demangle.h"

/* The variant says whether references are written, as CUB's size of temporary storage is. */
static term *run_algorithm(machine *m, const call *c)
{
    if (m->frame->routine->is_user_code)
        require_unknown(m,
                        arena_printf(m->mem, "the kernels of %s", demangle_bare(m->mem, c->name)));
    forget_device_memory(m, "memory that a library's kernel may write");
    for (unsigned i = 0; i < c->count; i++) {
        term *extent = reference_bytes(c->instruction, i);
        if (c->arg[i]->flags & HAS_POINTER && (!extent || c->variant))
            memory_fill(m, c->arg[i], extent, content_opaque("a result of a library's algorithm"));
    }
    return c->variant ? term_const(0) : NULL;
}

const model *library_model(machine *m, LLVMValueRef function)
{
    static const model thrust = {"thrust", run_algorithm}, cub = {"cub", run_algorithm, 0, true};
    const char *mangled = ir_name(function);
    bool is_cub = text_starts_with(mangled, "_ZN3cub");
    if (!is_cub && !text_starts_with(mangled, "_ZN6thrust"))
        return NULL;
    /* Containers and allocators are followed, since they decide sizes. */
    const char *name = demangle_qualified(m->mem, mangled);
    if (strstr(name, "vector") || strstr(name, "storage") || strstr(name, "alloc") ||
        strstr(name, "device_new"))
        return NULL;
    if (!program_reaches(m->program, function, "cudaLaunchKernel"))
        return NULL;
    return is_cub ? &cub : &thrust;
}
