/* Decodes a function: lays out its blocks, lowers each instruction, and assigns the registers. */
#include "cpu/exec/decode.h"

#include "cpu/exec/builtin.h"
#include "cpu/exec/slots.h"

/* ---- Rejection and modifiers ---- */

void decode_reject(decoder *dc, const char *format, ...)
{
    if (dc->rejection)
        return;
    strbuf text = {0};
    STRBUF_FORMAT(&text, format);
    dc->rejection = arena_strndup(dc->kernel->mem, text.at, text.length);
    strbuf_free(&text);
}

void decode_reject_type(decoder *dc)
{
    decode_reject(dc, "the CPU device lacks this form of the instruction");
}

bool modifier(decoder *dc, const char *name)
{
    const ptx_mnemonic *m = dc->instr->name;
    bool found = false;
    for (unsigned i = 0; i < m->modifier_count; i++) {
        if (m->modifiers[i][0] == name[0] && text_is(m->modifiers[i], name)) {
            dc->understood |= 1U << i;
            found = true;
        }
    }
    return found;
}

int modifier_among(decoder *dc, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (modifier(dc, names[i]))
            return i;
    return -1;
}

bool modifiers_of_memory(decoder *dc)
{
    const ptx_mnemonic *m = dc->instr->name;
    for (unsigned i = 0; i < m->modifier_count; i++)
        if (text_starts_with(m->modifiers[i], "L1::") || text_starts_with(m->modifiers[i], "L2::"))
            dc->understood |= 1U << i;
    MODIFIER_AMONG(dc, "cta", "cluster", "gpu", "sys");
    MODIFIER_AMONG(dc, "weak", "ca", "cs", "lu", "wb", "wt");
    modifier(dc, "nc");
    modifier(dc, "mmio");
    return MODIFIER_AMONG(dc, "volatile", "relaxed", "acquire", "release", "acq_rel", "sc", "cg",
                          "cv") >= 0;
}

/* Types, spaces and vector lengths are read from the mnemonic's own fields. */
static bool is_structural(const char *name)
{
    return ptx_type_named(str_of(name)) != TY_NONE ||
           ptx_space_named(str_of(name)) != SPACE_GENERIC || text_is(name, "v2") ||
           text_is(name, "v4") || text_is(name, "v8");
}

static void reject_strange_modifiers(decoder *dc)
{
    const ptx_mnemonic *m = dc->instr->name;
    bool only_moves = dc->op == OP_MOV || ptx_ops[dc->op].width != WIDTH_NONE;
    if (!only_moves && (m->types[0] == TY_B128 || m->types[1] == TY_B128))
        decode_reject_type(dc);
    for (unsigned i = 0; i < m->modifier_count; i++)
        if (!(dc->understood >> i & 1) && !is_structural(m->modifiers[i]))
            decode_reject(dc, "the CPU device lacks .%s on this instruction", m->modifiers[i]);
}

/* ---- Instructions ---- */

static void step_reject(warp *w, const uop *u, lane_mask lanes)
{
    warp_fault(w, u, first_lane(lanes), EXEC_UNSUPPORTED, "%s", (const char *)u->data);
}

void decode_nothing(decoder *dc)
{
    dc->understood = UINT32_MAX;
}

static instr_decoder *decoder_of(ptx_op op)
{
    enum { MOST_OPCODES = 24 };
    static const struct {
        instr_decoder *decode;
        ptx_op ops[MOST_OPCODES]; /* the rest are OP_UNKNOWN */
    } table[] = {
#define DECODER(name, ...) {name, {__VA_ARGS__}},
#include "cpu/exec/decoders.def"
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        for (size_t j = 0; j < MOST_OPCODES && table[i].ops[j] != OP_UNKNOWN; j++)
            if (table[i].ops[j] == op)
                return table[i].decode;
    return NULL;
}

/* With NULL, prepares for code that stands for no instruction. */
static void begin_instr(decoder *dc, const ptx_instr *instr)
{
    dc->instr = instr;
    dc->op = instr ? ptx_opcode(instr) : OP_UNKNOWN;
    dc->type = instr ? instr->name->types[0] : TY_NONE;
    dc->understood = 0;
    dc->rejection = NULL;
    dc->guard = 0;
    dc->guard_flip = ALL_LANES;
    if (instr && instr->guard.kind != OPND_NONE) {
        dc->guard = target(dc, &instr->guard, BANK_PREDICATE);
        dc->guard_flip = instr->guard.negated ? ALL_LANES : 0;
    }
}

static void replace_if_rejected(decoder *dc, size_t start)
{
    if (!dc->rejection)
        return;
    dc->code.count = start;
    EMIT(dc, step_reject, 0)->data = dc->rejection;
}

static void decode_instr(decoder *dc, const ptx_instr *instr)
{
    size_t start = dc->code.count;
    begin_instr(dc, instr);
    emit_probe(dc);
    instr_decoder *decode = decoder_of(dc->op);
    if (decode)
        decode(dc);
    else
        decode_reject(dc, "the CPU device lacks this instruction");
    emit_watches(dc);
    reject_strange_modifiers(dc);
    replace_if_rejected(dc, start);
}

/* ---- Blocks ----
 *
 * Each block has two labels: its start, and the end of the loop that it heads. */

static code_label entry_label(layout_entry entry)
{
    return entry.block->number * 2 + entry.ends_loop;
}

/* All jumps to the head of a loop gather at its end, so that lanes go round together. */
static code_label jump_label(const decoder *dc, basic_block *to)
{
    bool is_backward = label_is_placed(dc, entry_label((layout_entry){to, false}));
    return entry_label((layout_entry){to, is_backward});
}

static bool only_exits(const decoder *dc, const basic_block *b)
{
    const ptx_instr *instr = b->first;
    while (instr && ptx_opcode(instr) == OP_LABEL)
        instr = instr->next;
    return instr && instr->guard.kind == OPND_NONE && ptx_opcode(instr) == OP_RET &&
           dc->routine->function->is_kernel;
}

/* Lanes that leave at once do not make the others write their registers under a mask. */
static void jump_to(decoder *dc, const ptx_operand *label, slot predicate, lane_mask flip)
{
    basic_block *to = intmap_get(&dc->layout.block_of, (uintptr_t)label->symbol);
    if (!to) {
        decode_reject(dc, "the target is no label");
        return;
    }
    emit_jump(dc, jump_label(dc, to), predicate, flip);
    if (only_exits(dc, to) && !dc->routine->study)
        emitted(dc)->kind = UOP_EXIT;
}

static void step_bad_index(warp *w, const uop *u, lane_mask lanes)
{
    warp_fault(w, u, first_lane(lanes), EXEC_INVALID_PC, "the index is past the last target");
}

static void decode_indexed_branch(decoder *dc, const ptx_operand *labels, uint32_t count)
{
    code_label skip = label_create(dc);
    if (dc->guard)
        emit_jump(dc, skip, dc->guard, ~dc->guard_flip);
    slot index = input_as(dc, 0, TY_U32);
    for (uint32_t i = 0; i < count; i++)
        jump_to(dc, &labels[i], emit_equals(dc, index, TY_U32, i), 0);
    EMIT(dc, step_bad_index, 0);
    label_place(dc, skip);
}

void decode_branch(decoder *dc)
{
    modifier(dc, "uni");
    uint32_t count;
    const ptx_operand *labels = branch_labels(dc->instr, &count);
    if (!count)
        decode_reject(dc, "the target is no label");
    else if (dc->op == OP_BRA)
        jump_to(dc, labels, dc->guard, dc->guard_flip);
    else if (modifier(dc, "idx"))
        decode_indexed_branch(dc, labels, count);
}

static void decode_block(decoder *dc, const basic_block *b, const layout_entry *next)
{
    size_t start = dc->code.count;
    for (const ptx_instr *instr = b->first; instr != b->end; instr = instr->next)
        decode_instr(dc, instr);
    begin_instr(dc, NULL);
    if (!b->fallthrough) {
        if (!b->end)
            frame_decode_return(dc);
        return;
    }
    code_label onward = jump_label(dc, b->fallthrough);
    if (next && onward == entry_label(*next))
        return;
    uop *last = dc->code.count > start ? emitted(dc) : NULL;
    if (next && last && last->kind == UOP_BRANCH && last->immediate == entry_label(*next)) {
        last->guard_flip = ~last->guard_flip;
        last->immediate = onward;
        return;
    }
    emit_jump(dc, onward, 0, ALL_LANES);
}

static void decode_body(decoder *dc)
{
    observer_study(dc);
    dc->layout = layout_function(dc->mem, dc->routine->function);
    for (uint32_t i = 0; i < dc->layout.block_count * 2; i++)
        label_create(dc);
    frame_decode_prologue(dc);
    replace_if_rejected(dc, 0);
    VEC_EACH (entry, dc->layout.order) {
        label_place(dc, entry_label(*entry));
        if (entry->ends_loop)
            emit_jump(dc, entry_label((layout_entry){entry->block, false}), 0, ALL_LANES);
        else
            decode_block(dc, entry->block, entry == &VEC_LAST(dc->layout.order) ? NULL : entry + 1);
    }
}

/* ---- Routines ---- */

static void decode_external(decoder *dc)
{
    const ptx_function *f = dc->routine->function;
    uop_step *step = builtin_step(f);
    if (step)
        EMIT(dc, step, fixed_row(ROW_ARGUMENTS));
    else
        decode_reject(dc, "the CPU device lacks the function %s", f->symbol->name);
    replace_if_rejected(dc, 0);
    emit_control(dc, UOP_RETURN, NULL, (const slot[UOP_INPUTS]){0});
}

static const uint64_t *spread_constants(const decoder *dc)
{
    char *memory = arena_alloc(dc->kernel->mem, dc->constants.count * ROW_BYTES + ROW_ALIGN);
    uint64_t *rows = (uint64_t *)(memory + (-(uintptr_t)memory & (ROW_ALIGN - 1)));
    for (size_t i = 0; i < dc->constants.count * WARP_LANES; i++)
        rows[i] = dc->constants.at[i / WARP_LANES];
    return rows;
}

static void finish(decoder *dc)
{
    routine *r = dc->routine;
    VEC_EACH (u, dc->code)
        if (u->kind == UOP_BRANCH || u->kind == UOP_LOOP)
            u->immediate = dc->labels.at[u->immediate];
    virtual_code v = {dc->code.at, (uint32_t)dc->code.count, dc->register_count,
                      dc->first_temporary};
    r->register_bytes = ALIGN_UP(slots_assign(dc->mem, v), sizeof(uint64_t));
    r->code = arena_copy(dc->kernel->mem, v.code, v.length * sizeof(uop));
    r->end = r->code + v.length;
    r->constants = spread_constants(dc);
}

void routine_decode(exec_kernel *kernel, routine *r)
{
    decoder dc = {.kernel = kernel, .routine = r, .mem = arena_create()};
    VEC_PUSH(dc.mem, dc.constants, 0);
    operands_number_registers(&dc);
    begin_instr(&dc, NULL);
    if (r->function->is_defined)
        decode_body(&dc);
    else
        decode_external(&dc);
    finish(&dc);
    VEC_FREE(dc.code);
    intmap_free(&dc.layout.block_of);
    intmap_free(&dc.constant_slots);
    intmap_free(&dc.homes);
    arena_destroy(dc.mem);
}
