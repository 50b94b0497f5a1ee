/* Follows a kernel's code from its first instruction, and cuts what is reached into blocks.
 *
 * A routine is the code that is reached from the kernel's start or from the target of a call, by
 * branches and by stepping over calls that return. Routines that share an instruction count as one.
 * So a CALL that serves the kernel as a long jump needs no rule: it reaches no RET. */
#include "sass/flow.h"

#include "sass/references.h"

enum { MOST_INSTRUCTIONS = 1 << 20, MOST_STEPS = 1 << 24 };

typedef VEC(uint32_t) indices;

typedef struct {
    uint32_t same_as; /* itself, or a routine that it was merged into */
    bool returns;
    indices continuations; /* what follows its calls; filled once all are merged */
} routine;

typedef struct {
    arena *mem;
    diag *d;
    sass_code *code;
    VEC(routine) routines;
    uint32_t *routine_of;       /* by instruction; or SASS_UNREACHED */
    const cubin_jump **jump_at; /* by instruction */
    uint32_t *subroutine_at;    /* by instruction: 1 + the start of the listed one that holds it */
    bool *starts_block;
    indices to_visit, calls, waiting_calls;
    size_t steps; /* of the work that grows faster than the code */
} flow;

typedef enum { GOES_ON, BRANCHES, JUMPS_BY_TABLE, CALLS, RETURNS, ENDS } transfer;

static status refuse(const flow *f, uint32_t index, const char *reason)
{
    return DIAG(f->d, ST_UNSUPPORTED, "the instruction at 0x%x %s", index * SASS_INSTR_BYTES,
                reason);
}

static status spend(flow *f, size_t steps)
{
    f->steps += steps;
    return f->steps > MOST_STEPS ? DIAG(f->d, ST_UNSUPPORTED, "its code has too many branches")
                                 : ST_OK;
}

/* The instruction at an offset, or SASS_UNREACHED. */
static uint32_t index_at(const flow *f, int64_t offset_bytes)
{
    bool is_valid = offset_bytes >= 0 && offset_bytes % SASS_INSTR_BYTES == 0 &&
                    offset_bytes / SASS_INSTR_BYTES < f->code->count;
    return is_valid ? offset_bytes / SASS_INSTR_BYTES : SASS_UNREACHED;
}

static uint32_t target_of(const flow *f, uint32_t index)
{
    const sass_instr *instr = &f->code->instrs[index];
    return index_at(f, instr->operands[instr->operand_count - 1].value);
}

static bool is_predicate(const sass_operand *o)
{
    return o->reg.file == FILE_P || o->reg.file == FILE_UP;
}

static bool is_conditional(const sass_instr *instr)
{
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (is_predicate(&instr->operands[i]))
            return true;
    return sass_is_guarded(instr) || sass_has(instr, "DIV") || sass_has(instr, "CONV");
}

static bool is_indirect_call(const sass_instr *instr)
{
    if (instr->op != SASS_CALL || !sass_has(instr, "REL") || instr->operand_count < 2)
        return false;
    return !is_predicate(&instr->operands[instr->operand_count - 2]);
}

/* Taken for a call, it would capture the subroutine's own return. */
static bool jumps_within_subroutine(const flow *f, uint32_t index)
{
    uint32_t target = target_of(f, index), subroutine = f->subroutine_at[index];
    return subroutine && target != SASS_UNREACHED && f->subroutine_at[target] == subroutine &&
           target + 1 != subroutine;
}

static transfer transfer_of(const flow *f, uint32_t index)
{
    const sass_instr *instr = &f->code->instrs[index];
    switch (instr->op) {
    case SASS_BRA:
        return BRANCHES;
    case SASS_BRX:
    case SASS_BRXU:
        return JUMPS_BY_TABLE;
    case SASS_CALL:
        if (sass_is_outside_call(instr))
            return GOES_ON;
        return jumps_within_subroutine(f, index) ? BRANCHES : CALLS;
    case SASS_RET:
        return RETURNS;
    case SASS_BPT:
        return sass_has(instr, "TRAP") ? ENDS : GOES_ON;
    case SASS_EXIT:
    case SASS_KILL:
        return ENDS;
    default:
        return GOES_ON;
    }
}

static bool falls_through(const flow *f, uint32_t index)
{
    return transfer_of(f, index) == GOES_ON || is_conditional(&f->code->instrs[index]);
}

/* Routines. */

static routine *routine_at(flow *f, uint32_t index)
{
    routine *all = f->routines.at, *r = &all[f->routine_of[index]];
    for (; r != &all[r->same_as]; r = &all[r->same_as])
        r->same_as = all[r->same_as].same_as;
    return r;
}

static void start_routine(flow *f, uint32_t index)
{
    f->starts_block[index] = true;
    if (f->routine_of[index] != SASS_UNREACHED)
        return;
    f->routine_of[index] = f->routines.count;
    VEC_PUSH(f->mem, f->routines, (routine){.same_as = f->routines.count});
    VEC_PUSH(f->mem, f->to_visit, index);
}

static status reach(flow *f, uint32_t from, uint32_t to)
{
    if (to >= f->code->count)
        return refuse(f, from, "leads out of the code");
    f->starts_block[to] |= transfer_of(f, from) != GOES_ON;
    if (f->routine_of[to] == SASS_UNREACHED) {
        f->routine_of[to] = f->routine_of[from];
        VEC_PUSH(f->mem, f->to_visit, to);
        return ST_OK;
    }
    routine *kept = routine_at(f, from), *merged = routine_at(f, to);
    kept->returns |= merged->returns;
    merged->same_as = kept->same_as;
    return ST_OK;
}

static status follow_table(flow *f, uint32_t index)
{
    const cubin_jump *jump = f->jump_at[index];
    if (!jump || !jump->targets.count)
        return refuse(f, index, "jumps to places that are not listed");
    status st = spend(f, jump->targets.count);
    for (size_t i = 0; st == ST_OK && i < jump->targets.count; i++)
        st = reach(f, index, index_at(f, jump->targets.at[i]));
    return st;
}

static status follow_call(flow *f, uint32_t index)
{
    if (target_of(f, index) == SASS_UNREACHED)
        return refuse(f, index, "leads out of the code");
    start_routine(f, target_of(f, index));
    VEC_PUSH(f->mem, f->calls, index);
    VEC_PUSH(f->mem, f->waiting_calls, index);
    return ST_OK;
}

static status follow_transfer(flow *f, uint32_t index)
{
    switch (transfer_of(f, index)) {
    case BRANCHES:
        return reach(f, index, target_of(f, index));
    case JUMPS_BY_TABLE:
        return follow_table(f, index);
    case CALLS:
        return follow_call(f, index);
    case RETURNS:
        routine_at(f, index)->returns = true;
        return ST_OK;
    default:
        return ST_OK;
    }
}

static status visit(flow *f, uint32_t index)
{
    const sass_instr *instr = &f->code->instrs[index];
    if (instr->op == SASS_UNKNOWN)
        return refuse(f, index, "is not known");
    if (is_indirect_call(instr))
        return refuse(f, index, "calls a function through a pointer");
    status st = follow_transfer(f, index);
    return st == ST_OK && falls_through(f, index) ? reach(f, index, index + 1) : st;
}

/* Steps over the calls whose routines are now known to return. */
static status resume_calls(flow *f)
{
    status st = spend(f, f->waiting_calls.count);
    for (size_t i = f->waiting_calls.count; st == ST_OK && i-- > 0;) {
        uint32_t call = f->waiting_calls.at[i];
        if (routine_at(f, target_of(f, call))->returns) {
            f->waiting_calls.at[i] = VEC_LAST(f->waiting_calls);
            f->waiting_calls.count--;
            st = reach(f, call, call + 1);
        }
    }
    return st;
}

static status explore(flow *f)
{
    start_routine(f, 0);
    status st = ST_OK;
    for (bool has_changed = true; st == ST_OK && has_changed;) {
        while (st == ST_OK && f->to_visit.count)
            st = visit(f, VEC_POP(f->to_visit));
        size_t waiting = f->waiting_calls.count;
        if (st == ST_OK)
            st = resume_calls(f);
        has_changed = f->waiting_calls.count != waiting;
    }
    return st;
}

/* Blocks. */

static void cut_blocks(flow *f)
{
    sass_code *code = f->code;
    for (uint32_t i = 0; i < code->count; i++) {
        code->block_of[i] = SASS_UNREACHED;
        if (f->routine_of[i] == SASS_UNREACHED)
            continue;
        if (f->starts_block[i])
            VEC_PUSH(f->mem, code->blocks, (sass_block){.first = i});
        code->block_of[i] = code->blocks.count - 1;
        VEC_LAST(code->blocks).end = i + 1;
    }
}

static status add_successor(flow *f, sass_block *block, uint32_t index)
{
    uint32_t successor = f->code->block_of[index];
    VEC_EACH (known, block->successors)
        if (*known == successor)
            return spend(f, block->successors.count);
    VEC_PUSH(f->mem, block->successors, successor);
    return spend(f, block->successors.count);
}

static status link_transfer(flow *f, sass_block *block)
{
    uint32_t last = block->end - 1;
    transfer how = transfer_of(f, last);
    if (how == BRANCHES || how == CALLS)
        return add_successor(f, block, target_of(f, last));
    status st = ST_OK;
    if (how == JUMPS_BY_TABLE) {
        const code_offsets *targets = &f->jump_at[last]->targets;
        for (size_t i = 0; st == ST_OK && i < targets->count; i++)
            st = add_successor(f, block, index_at(f, targets->at[i]));
    } else if (how == RETURNS) {
        const indices *continuations = &routine_at(f, last)->continuations;
        if (!continuations->count)
            return refuse(f, last, "returns, though nothing has called it");
        for (size_t i = 0; st == ST_OK && i < continuations->count; i++)
            st = add_successor(f, block, continuations->at[i]);
    }
    return st;
}

static status link_blocks(flow *f)
{
    VEC_EACH (call, f->calls) {
        routine *callee = routine_at(f, target_of(f, *call));
        if (callee->returns)
            VEC_PUSH(f->mem, callee->continuations, *call + 1);
    }
    VEC_EACH (block, f->code->blocks) {
        status st = link_transfer(f, block);
        if (st == ST_OK && falls_through(f, block->end - 1))
            st = add_successor(f, block, block->end);
        if (st != ST_OK)
            return st;
    }
    return ST_OK;
}

/* Preparation. */

static void decode_all(flow *f)
{
    sass_code *code = f->code;
    for (uint32_t i = 0; i < code->count; i++) {
        uint32_t offset_bytes = i * SASS_INSTR_BYTES;
        sass_word word;
        memcpy(&word, code->kernel->code.at + offset_bytes, sizeof word);
        sass_decode(code->sm, word, offset_bytes, &code->instrs[i]);
        f->routine_of[i] = SASS_UNREACHED;
    }
}

static status index_lists(flow *f)
{
    const cubin_kernel *kernel = f->code->kernel;
    VEC_EACH (jump, kernel->jumps)
        if (index_at(f, jump->offset_bytes) != SASS_UNREACHED)
            f->jump_at[index_at(f, jump->offset_bytes)] = jump;
    VEC_EACH (subroutine, kernel->subroutines) {
        uint32_t first = subroutine->code.offset_bytes / SASS_INSTR_BYTES;
        uint32_t count = subroutine->code.size_bytes / SASS_INSTR_BYTES;
        status st = spend(f, count);
        if (st != ST_OK)
            return st;
        for (uint32_t i = first; i < MIN(first + count, f->code->count); i++)
            f->subroutine_at[i] = first + 1;
    }
    return ST_OK;
}

static status check_kernel(const cubin_kernel *kernel, diag *d)
{
    if (!sass_knows_architecture(kernel->file->sm))
        return DIAG(d, ST_UNSUPPORTED, "machine code for sm_%u is not known", kernel->file->sm);
    if (kernel->unresolved)
        return DIAG(d, ST_UNSUPPORTED, "%s", kernel->unresolved);
    if (!kernel->code.length || kernel->code.length % SASS_INSTR_BYTES)
        return DIAG(d, ST_BAD_INPUT, "its code is not a whole number of instructions");
    if (kernel->code.length / SASS_INSTR_BYTES > MOST_INSTRUCTIONS)
        return DIAG(d, ST_UNSUPPORTED, "its code has more than %d instructions", MOST_INSTRUCTIONS);
    return ST_OK;
}

status sass_read_kernel(arena *mem, const cubin_kernel *kernel, sass_code *out, diag *d)
{
    status st = check_kernel(kernel, d);
    if (st != ST_OK)
        return st;
    uint32_t count = kernel->code.length / SASS_INSTR_BYTES;
    *out = (sass_code){
        .kernel = kernel,
        .sm = kernel->file->sm,
        .instrs = ARENA_ARRAY(mem, sass_instr, count),
        .count = count,
        .block_of = ARENA_ARRAY(mem, uint32_t, count),
    };
    flow f = {
        .mem = mem,
        .d = d,
        .code = out,
        .routine_of = ARENA_ARRAY(mem, uint32_t, count),
        .jump_at = ARENA_ARRAY(mem, const cubin_jump *, count),
        .subroutine_at = ARENA_ARRAY(mem, uint32_t, count),
        .starts_block = ARENA_ARRAY(mem, bool, count),
    };
    decode_all(&f);
    if ((st = sass_resolve_references(out, d)) != ST_OK || (st = index_lists(&f)) != ST_OK ||
        (st = explore(&f)) != ST_OK)
        return st;
    cut_blocks(&f);
    return link_blocks(&f);
}
