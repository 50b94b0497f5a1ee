/* Where an address is an argument plus a scaled index, and the argument is the base of its buffer,
 * one comparison of the index does the work of four on the address. */
#include "instrument/bounds/checker.h"

enum { WORD_BYTES = 4, MAX_SCALE_BITS = 16 };

/* The index is operand 1 of `user`. */
typedef struct {
    const ptx_instr *user;
    int64_t scale_bytes;
} scaled_index;

static const ptx_instr *definition_of(const checker *k, const ptx_operand *x)
{
    return ssa_definition(ssa_skip_moves(ssa_of(&k->routine->ssa, x)));
}

static bool is_plain_op(const ptx_instr *instr, ptx_op op, uint32_t operand_count)
{
    return instr && ptx_opcode(instr) == op && instr->operand_count == operand_count &&
           !ptx_has(instr, "cc") && !ptx_has(instr, "sat");
}

static bool is_root_itself(const checker *k, const ptx_operand *x, const root *r)
{
    const ptx_instr *instr = definition_of(k, x);
    if (is_plain_op(instr, OP_CVTA, 2) && instr->name->spaces[0] == SPACE_GLOBAL)
        instr = definition_of(k, &instr->operands[1]);
    return instr && ptx_opcode(instr) == OP_LD && instr->name->spaces[0] == SPACE_PARAM &&
           root_of_operand(&k->routine->roots, x) == r;
}

/* Of a mul, a mad or a shl; or 0. */
static int64_t constant_factor(const ptx_instr *instr)
{
    int64_t value = instr->operands[2].value;
    if (instr->operands[2].kind != OPND_INT || value < 0)
        return 0;
    if (ptx_opcode(instr) == OP_SHL)
        return value <= MAX_SCALE_BITS ? 1 << value : 0;
    return value <= 1 << MAX_SCALE_BITS && instr->name->product != PRODUCT_HIGH ? value : 0;
}

/* An index that was widened from 32 bits is tested as it was. */
static scaled_index narrowed(const checker *k, const ptx_operand *wide, scaled_index otherwise)
{
    const ptx_instr *instr = definition_of(k, wide);
    if (instr && widens_word(instr) && ptx_opcode(instr) == OP_CVT)
        otherwise.user = instr;
    return otherwise;
}

static scaled_index index_of_product(const checker *k, const ptx_instr *product)
{
    return narrowed(k, &product->operands[1], (scaled_index){product, constant_factor(product)});
}

static scaled_index index_of_site(const checker *k, const site *s)
{
    const ptx_instr *sum = definition_of(k, &s->address->items[0]);
    if (is_plain_op(sum, OP_MAD, 4) && is_root_itself(k, &sum->operands[3], s->root))
        return index_of_product(k, sum);
    for (int side = 1; is_plain_op(sum, OP_ADD, 3) && side <= 2; side++) {
        const ptx_operand *offset = &sum->operands[3 - side];
        const ptx_instr *product = definition_of(k, offset);
        if (!is_root_itself(k, &sum->operands[side], s->root))
            continue;
        if (is_plain_op(product, OP_MUL, 3) || is_plain_op(product, OP_SHL, 3))
            return index_of_product(k, product);
        return narrowed(k, offset, (scaled_index){.scale_bytes = 1});
    }
    return (scaled_index){0};
}

/* The index is copied, since its register may be written again before the access. That is done in
 * the access's own block, or the copy would take a register for long. */
static void find_index(checker *k, check *c)
{
    const site *s = c->site;
    if (s->extent != EXTENT_FIXED || !is_plain_argument(k, s->root))
        return;
    scaled_index found = index_of_site(k, s);
    bool is_odd = found.scale_bytes % 2 && found.scale_bytes > 1; /* its count would be too wide */
    if (!found.user || !found.scale_bytes || is_odd ||
        k->routine->cfg.block_of[found.user->index] != s->block)
        return;
    ir_val index = found.user->operands[1];
    if (index.kind != OPND_REG || index.name || ir_bits(index) < 32)
        return;
    ir_builder b = builder_before(k->w, (ptx_instr *)found.user);
    c->index = (array_index){.value = ir_register(&b, ir_bits(index) == 32 ? TY_B32 : TY_B64),
                             .scale_bytes = found.scale_bytes,
                             .is_signed = ptx_has(found.user, "s32")};
    ir_move(&b, IR_NONE, c->index.value, index);
}

void find_indices(checker *k)
{
    VEC_EACH (s, k->routine->sites)
        for (check *c = checks_of(k, s->instr); c; c = c->next)
            if (c->site == s)
                find_index(k, c);
}

/* Otherwise a valid access might have a negative index. */
bool index_decides(const tested_range *range)
{
    return range->index.value.kind && range->from >= 0 && range->from < range->index.scale_bytes &&
           range->to <= UINT16_MAX;
}

/* How many elements have their first `to` bytes in the buffer. A negative index, taken as unsigned,
 * is none of them. */
static ir_val emit_element_count(checker *k, ir_builder *b, const tested_range *range)
{
    const root *r = range->site->root;
    int64_t scale = range->index.scale_bytes, spare = scale - range->to;
    if (scale % WORD_BYTES == 0 && spare % WORD_BYTES == 0 && spare >= 0) {
        ir_val words = read_passed_bounds(k->w, b, r, offsetof(bounds, words), TY_B32);
        return ir_divide(b, ir_add_imm(b, words, spare / WORD_BYTES), scale / WORD_BYTES);
    }
    ir_bounds object = bounds_of_root(k, b, r);
    ir_val room = ir_add_imm(b, IR_OP(b, TY_B64, "sub.s64", object.hi, object.lo), spare);
    int64_t even_part = scale & -scale;
    room = ir_divide(b, IR_OP(b, TY_B64, "max.s64", room, ir_imm(0)), even_part);
    if (scale == even_part && ir_bits(range->index.value) == 64)
        return room;
    bool may_look_negative = scale == even_part && range->index.is_signed;
    room = IR_OP(b, TY_B64, "min.u64", room, ir_imm(may_look_negative ? 1LL << 31 : UINT32_MAX));
    return ir_divide(b, ir_resize(b, room, 32), scale / even_part);
}

ir_val emit_index_test(checker *k, ir_builder *b, const tested_range *range)
{
    unsigned bits = ir_bits(range->index.value);
    ir_val count = ir_resize(b, emit_element_count(k, b, range), bits);
    return IR_OP(b, TY_PRED, ir_name(b, "setp.ge.u%u", bits), range->index.value, count);
}
