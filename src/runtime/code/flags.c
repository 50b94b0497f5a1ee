/* PTX ISA, "Memory Consistency Model": only strong accesses, which are the atomic, volatile and
 * scoped ones, can pass a signal between work that runs at the same time. */
#include "runtime/code/flags.h"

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
flag_use flag_use_of_ptx(const program *p)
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

/* Each strong access names its scope there, which for a volatile one is the system. */
static void add_machine_instruction(flag_use *use, const sass_instr *instr, bool is_in_loop)
{
    sass_op op = instr->op;
    bool is_of_system = sass_has(instr, "SYS");
    bool is_wide = sass_has(instr, "GPU") || is_of_system;
    bool loads = op == SASS_LD || op == SASS_LDG, updates = op == SASS_ATOM || op == SASS_ATOMG;
    bool stores = op == SASS_ST || op == SASS_STG || op == SASS_RED || op == SASS_REDG;
    use->may_poll |= (loads || updates) && is_wide && is_in_loop;
    use->may_signal |= op == SASS_MEMBAR || ((stores || updates) && is_wide);
    use->may_signal_host |= (op == SASS_MEMBAR || stores || updates) && is_of_system;
}

/* A cycle leaves no block out that lies between the ends of its backward edges. */
flag_use flag_use_of_machine_code(const sass_code *code)
{
    flag_use use = {0};
    size_t earliest_target = SIZE_MAX;
    for (size_t i = code->blocks.count; i--;) {
        const sass_block *b = &code->blocks.at[i];
        VEC_EACH (next, b->successors)
            earliest_target = MIN(earliest_target, *next);
        for (uint32_t at = b->first; at < b->end; at++)
            add_machine_instruction(&use, &code->instrs[at], earliest_target <= i);
    }
    return use;
}
