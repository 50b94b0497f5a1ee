/* PTX ISA, "Memory Consistency Model": only strong accesses, which are the atomic, volatile and
 * scoped ones, can pass a signal between work that runs at the same time. */
#include "runtime/host/order.h"

#include "base/map.h"

static bool is_strong(const ptx_instr *instr)
{
    if (instr->name->spaces[0] != SPACE_GENERIC && instr->name->spaces[0] != SPACE_GLOBAL)
        return false;
    return ptx_opcode(instr) == OP_ATOM || ptx_has(instr, "volatile") || ptx_has(instr, "cv") ||
           ptx_has(instr, "gpu") || ptx_has(instr, "sys");
}

static void add_instruction(flag_use *use, const ptx_instr *instr, bool is_in_loop)
{
    ptx_op op = ptx_opcode(instr);
    if (op == OP_LD || op == OP_ATOM)
        use->may_poll |= is_in_loop && is_strong(instr);
    use->may_signal |= op == OP_RED || op == OP_FENCE || op == OP_MEMBAR ||
                       ((op == OP_ST || op == OP_ATOM) && is_strong(instr));
    if (op == OP_ST)
        use->may_signal_host |= is_strong(instr) && !ptx_has(instr, "gpu");
    else if (op == OP_ATOM || op == OP_RED || op == OP_FENCE || op == OP_MEMBAR)
        use->may_signal_host |= ptx_has(instr, "sys");
}

/* A function that the kernel calls may be called in a loop. */
static flag_use scan(const program *p)
{
    flag_use use = {0};
    VEC_EACH (r, p->routines) {
        bool may_repeat = !(*r)->f->is_kernel || (*r)->cfg.is_irreducible;
        VEC_EACH (b, (*r)->cfg.blocks)
            BLOCK_EACH_INSTR (instr, *b)
                add_instruction(&use, instr, may_repeat || (*b)->loop);
    }
    return use;
}

typedef struct {
    const char *name; /* tells a later kernel at the same address */
    flag_use use;
} scanned_kernel;

flag_use flag_use_of(const kernel *k)
{
    static intmap scanned;
    if (!k || !k->program)
        return (flag_use){.may_poll = true, .may_signal = true, .may_signal_host = true};
    scanned_kernel *known = intmap_get(&scanned, (uintptr_t)k);
    if (!known)
        intmap_put(&scanned, (uintptr_t)k, known = heap_alloc(sizeof *known));
    if (known->name != k->name)
        *known = (scanned_kernel){k->name, scan(k->program)};
    return known->use;
}

bool launch_writes_watched_memory(const kernel *k, const launch_request *request)
{
    arena *mem = NULL;
    void **parameters = k && k->slots ? launch_parameters(&k->layout, request, &mem) : NULL;
    bool writes = false;
    for (size_t i = 0; parameters && !writes && i < k->prover->slots.count; i++) {
        const slot_use *slot = &k->slots[i];
        uint64_t pointer;
        if (!k->prover->slots.at[i].may_point || slot->access == ACCESS_NONE ||
            slot->access == ACCESS_READ)
            continue;
        memcpy(&pointer, slot_place(k, parameters, i), sizeof pointer);
        const object *o = objects_find(pointer);
        writes = o && host_can_watch(o);
    }
    if (mem)
        arena_destroy(mem);
    return writes;
}
