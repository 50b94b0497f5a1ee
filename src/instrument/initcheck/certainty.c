/* Finds the results that are sure to take effect: on every path all of their bits go into a store,
 * an address or a branch. It is a backward analysis of sets of registers, which meet by
 * intersection.
 */
#include "instrument/initcheck/flow.h"

enum { MAX_SET_BYTES = 64 << 20, SET_WORD_BITS = 64 };

typedef uint64_t *register_set;

static void add_register(register_set set, const ptx_operand *x)
{
    if (can_be_tainted(x))
        set[x->symbol->index / SET_WORD_BITS] |= 1ULL << x->symbol->index % SET_WORD_BITS;
}

static void add_operands(register_set set, ptx_instr *instr, uint32_t operands)
{
    EACH_CHOSEN (x, instr, operands)
        add_register(set, x);
}

/* Returns whether all of them were in it. */
static bool take_results(register_set set, ptx_instr *instr)
{
    bool were_all = instr->operand_count && ptx_operand_role(instr, 0) == DEF;
    EACH_CHOSEN (x, instr, were_all ? 1U : 0) {
        if (!can_be_tainted(x))
            continue;
        uint64_t *word = &set[x->symbol->index / SET_WORD_BITS];
        uint64_t bit = 1ULL << x->symbol->index % SET_WORD_BITS;
        were_all &= (*word & bit) != 0;
        *word &= ~bit;
    }
    return were_all;
}

static void add_stored(register_set set, ptx_instr *store)
{
    if (store->name->spaces[0] == SPACE_PARAM)
        return;
    EACH_PART (x, &store->operands[1])
        if (can_be_tainted(x) &&
            ptx_type_bits(x->symbol->type) == ptx_type_bits(store->name->types[0]))
            add_register(set, x);
}

/* From the set after an instruction to that before it. */
static bool step_back(register_set set, ptx_instr *instr)
{
    flow how = flow_of(instr);
    bool is_certain = take_results(set, instr);
    if (instr->guard.kind) {
        add_register(set, &instr->guard);
        return is_certain;
    }
    add_operands(set, instr, how.demanded);
    if (is_certain)
        add_operands(set, instr, how.used | (how.keeps_all ? how.moved : 0));
    if (how.kind == FLOW_STORES)
        add_stored(set, instr);
    return is_certain;
}

/* A guarded `ret` leaves the function without an edge. What follows a trap does not matter. */
static void meet_successors(register_set set, const uint64_t *entries, size_t words, const block *b)
{
    ptx_op last = b->last ? ptx_opcode(b->last) : OP_LABEL;
    memset(set, last == OP_RET || last == OP_EXIT || (!b->succs.count && last != OP_TRAP) ? 0 : ~0,
           words * sizeof *set);
    VEC_EACH (next, b->succs)
        for (size_t i = 0; i < words; i++)
            set[i] &= entries[(*next)->index * words + i];
}

bool *find_certain_results(arena *mem, const routine *r)
{
    size_t words = r->f->registers.count / SET_WORD_BITS + 1, blocks = r->cfg.blocks.count;
    size_t set_bytes = words * sizeof(uint64_t);
    if (blocks * set_bytes > MAX_SET_BYTES)
        return NULL;
    bool *is_certain = ARENA_ARRAY(mem, bool, r->cfg.instr_count);
    uint64_t *entries = memset(heap_alloc((blocks + 1) * set_bytes), ~0, blocks * set_bytes);
    register_set set = entries + blocks * words;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = blocks; i--;) {
            const block *b = r->cfg.blocks.at[i];
            meet_successors(set, entries, words, b);
            for (ptx_instr *instr = b->last; instr; instr = instr == b->first ? NULL : instr->prev)
                is_certain[instr->index] = step_back(set, instr);
            has_changed |= memcmp(entries + i * words, set, set_bytes) != 0;
            memcpy(entries + i * words, set, set_bytes);
        }
    }
    free(entries);
    return is_certain;
}
