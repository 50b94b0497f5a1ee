/* A debug build keeps structs in its frame, so a pointer in one is stored and loaded again at each
 * step. Registers remember the last pointer that the function stored in such a word, with its
 * bounds. A load that finds the same pointer there takes those bounds, and any other looks it up.
 */
#include "instrument/bounds/checker.h"

#include "analysis/calls.h"

typedef struct {
    ptx_instr *store;
    ir_val pointer;
    const root *root;
} spill;

typedef struct spilled_word {
    VEC(spill) spills;
    bool is_demanded;
    ir_val pointer;
    ir_bounds bounds;
} spilled_word;

/* Tells a word of the frame from the others; 0 if the address is not that of one. */
static uint64_t key_of(const checker *k, const ptx_operand *address, unsigned lane)
{
    fixed_address at = fixed_address_of(&k->routine->ssa, address->items);
    if (!at.symbol || !at.symbol->is_frame)
        return 0;
    return at.offset_bytes + address->value + (uint64_t)POINTER_BYTES * lane + 1;
}

static void note_store(checker *k, ptx_instr *store)
{
    for (unsigned lane = 0; lane < store->name->vector; lane++) {
        uint64_t key = key_of(k, store->operands, lane);
        const ptx_operand *value =
            stored_operand(store, 0, (byte_range){(int64_t)POINTER_BYTES * lane, POINTER_BYTES});
        const root *r = key && value ? root_of_operand(&k->routine->roots, value) : NULL;
        if (!r)
            continue;
        if (!intmap_get(&k->spilled_words, key))
            intmap_put(&k->spilled_words, key, ARENA_NEW(k->mem, spilled_word));
        spilled_word *word = intmap_get(&k->spilled_words, key);
        VEC_PUSH(k->mem, word->spills, ((spill){store, *value, r}));
    }
}

void find_spills(checker *k)
{
    VEC_EACH (s, k->routine->sites)
        if (ptx_opcode(s->instr) == OP_ST && s->extent == EXTENT_FIXED)
            note_store(k, s->instr);
}

void demand_from_spills(checker *k, const root *r, root_list *pending)
{
    const ptx_instr *load = ssa_definition(r->value);
    uint64_t key =
        load && ptx_opcode(load) == OP_LD ? key_of(k, &load->operands[1], r->value->lane) : 0;
    spilled_word *word = key ? intmap_get(&k->spilled_words, key) : NULL;
    k->roots[r->id].spilled = word;
    if (!word || word->is_demanded)
        return;
    ir_builder b = builder_out_of_line(k->w);
    word->is_demanded = true;
    word->pointer = ir_register(&b, TY_B64);
    word->bounds = new_bounds(&b);
    VEC_PUSH(k->mem, k->demanded_words, word);
    VEC_EACH (s, word->spills)
        VEC_PUSH(k->mem, *pending, s->root);
}

void emit_reloaded_bounds(checker *k, const root *r, ir_bounds to)
{
    const spilled_word *word = k->roots[r->id].spilled;
    ir_builder b = builder_after(k->w, r->value->instr);
    move_bounds(&b, IR_NONE, to, word->bounds);
    ir_val is_known = IR_OP(&b, TY_PRED, "setp.ne.b64", to.lo, ir_imm(0));
    is_known =
        IR_OP(&b, TY_PRED, "setp.eq.and.b64", ir_symbol(r->value->reg), word->pointer, is_known);
    emit_look_up(k, r, to, is_known);
}

void emit_spills(checker *k)
{
    VEC_EACH (at, k->demanded_words) {
        const spilled_word *word = *at;
        ir_builder b = builder_before(k->w, k->w->start);
        ir_move(&b, IR_NONE, word->pointer, ir_imm(0));
        move_bounds(&b, IR_NONE, word->bounds, bounds_of_root(k, &b, NULL));
        VEC_EACH (s, word->spills) {
            b = builder_before(k->w, s->store);
            ir_move(&b, IR_NONE, word->pointer, s->pointer);
            move_bounds(&b, IR_NONE, word->bounds, bounds_of_root(k, &b, s->root));
        }
    }
}
