/* Ends a launch, and says where and why. */
#include "cpu/exec/machine.h"
#include "cpu/exec/program.h"

#include <stdio.h>

/* Mangled names can be longer than a whole message. */
enum { NAME_LIMIT = 200 };

void warp_thread_id(const warp *w, unsigned lane, uint32_t id[3])
{
    const uint32_t *shape = warp_grid(w)->launch->block;
    uint32_t number = w->index * WARP_LANES + lane;
    id[0] = number % shape[0];
    id[1] = number / shape[0] % shape[1];
    id[2] = number / shape[0] / shape[1];
}

void worker_fail(worker *me, exec_result result, const char *format, ...)
{
    grid *g = me->grid;
    int none = EXEC_OK;
    if (atomic_compare_exchange_strong(&g->result, &none, (int)result)) {
        char what[sizeof g->why->message];
        va_list args;
        va_start(args, format);
        (void)vsnprintf(what, sizeof what, format, args);
        va_end(args);
        diag_set(g->why, "%s of kernel %.*s", what, NAME_LIMIT, g->kernel->function->symbol->name);
    }
    longjmp(me->stop, 1);
}

void warp_fault(const warp *w, const uop *u, unsigned lane, exec_result result, const char *format,
                ...)
{
    char what[NAME_LIMIT];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(what, sizeof what, format, args);
    va_end(args);

    /* A prologue or a built-in function is blamed on its call. */
    const ptx_instr *instr = u->instr;
    if (!instr && w->frame->resume)
        instr = w->frame->resume[-1].instr;
    uint32_t thread[3];
    warp_thread_id(w, lane, thread);
    const uint32_t *id = w->block->id;
    worker_fail(w->worker, result, "PTX line %u: %s: %s, in thread (%u,%u,%u) of block (%u,%u,%u)",
                instr ? instr->origin : 0, instr ? instr->name->text : "entry", what, thread[0],
                thread[1], thread[2], id[0], id[1], id[2]);
}

void *worker_take(worker *me, size_t size_bytes)
{
    void *memory = pool_take(&me->memory, size_bytes);
    if (!memory)
        worker_fail(me, EXEC_OUT_OF_RESOURCES, "the host has no memory for the blocks");
    return memory;
}
