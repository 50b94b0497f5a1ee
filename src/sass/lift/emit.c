/* Writes the scheduled nodes as instructions, each with a register of its own. */
#include "sass/lift/lifter.h"

#include <stdio.h>

/* For those that are one instruction on their inputs. The width of the first ends the name. */
static const char *const opcodes[N_OP_COUNT] = {
    [N_ADD] = "add.s",
    [N_SUB] = "sub.s",
    [N_MUL] = "mul.lo.s",
    [N_MUL_HIGH_U] = "mul.hi.u",
    [N_MUL_HIGH_S] = "mul.hi.s",
    [N_DIV_U] = "div.u",
    [N_DIV_S] = "div.s",
    [N_REM_U] = "rem.u",
    [N_REM_S] = "rem.s",
    [N_MIN_U] = "min.u",
    [N_MIN_S] = "min.s",
    [N_MAX_U] = "max.u",
    [N_MAX_S] = "max.s",
    [N_ABS] = "abs.s",
    [N_POPCOUNT] = "popc.b",
    [N_AND] = "and.b",
    [N_OR] = "or.b",
    [N_XOR] = "xor.b",
    [N_NOT] = "not.b",
    [N_SHL] = "shl.b",
    [N_SHR_U] = "shr.u",
    [N_SHR_S] = "shr.s",
    [N_EQUAL] = "setp.eq.s",
    [N_LESS_U] = "setp.lt.u",
    [N_LESS_S] = "setp.lt.s",
    [N_FIELD] = "bfe.s",
    [N_GLOBAL] = "cvta.to.global.u",
    [N_ZERO_EXTEND] = "cvt.u64.u",
    [N_SIGN_EXTEND] = "cvt.s64.s",
};

static ptx_type type_of(unsigned bits)
{
    return bits == 1 ? TY_PRED : bits == 32 ? TY_B32 : TY_B64;
}

static ir_val operand_of(const node *n)
{
    if (n->op != N_CONSTANT)
        return ir_symbol(n->reg);
    return ir_imm(n->bits == 32 ? (int32_t)n->value : (int64_t)n->value);
}

static ir_val compute(lifter *l, unsigned bits, const char *opcode, unsigned opcode_bits,
                      const ir_val *inputs, size_t count)
{
    char mnemonic[32];
    char *end = stpcpy(mnemonic, opcode);
    if (opcode_bits == 1)
        stpcpy(end - 1, "pred"); /* in place of the b of ".b" */
    else
        stpcpy(end, opcode_bits == 32 ? "32" : "64");
    return ir_compute(&l->b, type_of(bits), mnemonic, inputs, count);
}

static ir_val moved(lifter *l, unsigned bits, ir_val x)
{
    return compute(l, bits, "mov.b", bits, &x, 1);
}

/* Guards and addresses cannot be constants. */
static ir_val in_register(lifter *l, const node *n)
{
    return n->op == N_CONSTANT ? moved(l, n->bits, operand_of(n)) : operand_of(n);
}

static ir_val half_of(lifter *l, ir_val whole, bool is_high)
{
    ir_val half = ir_register(&l->b, TY_B32), sink = {.kind = OPND_SINK};
    ir_val halves = ir_vector(&l->b, IR_LIST(is_high ? sink : half, is_high ? half : sink));
    IR_EMIT(&l->b, "mov.b64", halves, whole);
    return half;
}

/* ---- Accesses ---- */

static unsigned lane_bytes(const access *a)
{
    return a->has_wide_lanes || a->size_bytes > 16 ? 8 : MIN(a->size_bytes, WORD_BYTES);
}

static const char *typed_mnemonic(lifter *l, const access *a)
{
    if (!a->size_bytes)
        return a->opcode;
    unsigned lanes = a->size_bytes / lane_bytes(a);
    char vector[16] = "";
    if (lanes > 1)
        snprintf(vector, sizeof vector, ".v%u", lanes);
    return ir_name(&l->b, "%s%s.%c%u", a->opcode, vector, a->is_signed ? 's' : 'u',
                   8 * lane_bytes(a));
}

static ir_val new_result(lifter *l, const access *a)
{
    ir_val lanes[8];
    unsigned count = MIN(a->size_bytes / lane_bytes(a), COUNT_OF(lanes));
    for (unsigned i = 0; i < count; i++)
        lanes[i] = ir_register(&l->b, lane_bytes(a) == 8 ? TY_B64 : TY_B32);
    return count == 1 ? lanes[0] : ir_vector(&l->b, lanes, count);
}

static void emit_used_bytes(lifter *l, uint32_t mask)
{
    const char *text = arena_printf(l->b.f->module->mem, "\"used_bytes_mask 0x%x\"", mask);
    IR_EMIT(&l->b, ptx_ops[OP_PRAGMA].name, (ir_val){.kind = OPND_TEXT, .name = text});
}

static void emit_access(lifter *l, const node *n)
{
    access *a = n->access;
    ir_val operands[MAX_ACCESS_OPERANDS];
    ir_val guard = n->in[0] == l->g->always ? IR_NONE : in_register(l, n->in[0]);
    size_t count = strlen(a->shape);
    for (size_t i = 0, input = 1; i < count; i++) {
        char letter = a->shape[i];
        if (letter == 'a')
            operands[i] = ir_address(&l->b, in_register(l, n->in[input]), a->offsets[input]);
        else if (letter == 'v')
            operands[i] =
                n->in[input]->bits == 1 ? in_register(l, n->in[input]) : operand_of(n->in[input]);
        else if (letter == '{')
            operands[i] = ir_vector(&l->b, IR_LIST(ir_imm(0)));
        else if (letter == 'r')
            operands[i] = new_result(l, a);
        else
            operands[i] = letter == '_' ? (ir_val){.kind = OPND_SINK} : ir_imm(0);
        input += letter == 'a' || letter == 'v';
    }
    if (a->used_mask)
        emit_used_bytes(l, a->used_mask);
    ptx_instr *instr = ir_emit(&l->b, guard, typed_mnemonic(l, a), operands, count);
    instr->drops_old_results = true;
    a->result = instr->operands;
}

static ir_val emit_lane(lifter *l, const node *n)
{
    const access *a = n->in[0]->access;
    bool is_half = n->bits == 32 && lane_bytes(a) == 8;
    ir_val lane = a->result->count ? a->result->items[n->value >> is_half] : *a->result;
    return is_half ? half_of(l, lane, n->value % 2) : lane;
}

/* ---- Other nodes ---- */

/* Half of an argument that is also read whole must be known to be that, and no input of its own. */
static ir_val emit_argument(lifter *l, const node *n)
{
    node whole = {.argument = {n->argument.offset_bytes & -8, 8}};
    bool is_half = n->argument.size_bytes == WORD_BYTES &&
                   node_existing(l->g, N_ARGUMENT, 64, whole.value, NULL, NULL);
    argument_place at = is_half ? whole.argument : n->argument;
    ir_val address = ir_address(&l->b, ir_symbol(l->arguments), at.offset_bytes);
    ir_val x = IR_OP(&l->b, at.size_bytes == 8 ? TY_B64 : TY_B32,
                     ir_name(&l->b, "ld.param.u%u", 8 * at.size_bytes), address);
    return is_half ? half_of(l, x, at.offset_bytes != n->argument.offset_bytes) : x;
}

/* An object in a frame starts where a constant is added to the frame's address. */
static ir_val emit_symbol(lifter *l, const node *n)
{
    ir_val x = compute(l, n->bits, "mov.u", n->bits, IR_LIST(ir_symbol(n->symbol)));
    return n->symbol->is_frame ? compute(l, n->bits, "add.s", n->bits, IR_LIST(x, ir_imm(0))) : x;
}

static ir_val emit_select(lifter *l, const node *n)
{
    ir_val condition = operand_of(n->in[0]), a = operand_of(n->in[1]), b = operand_of(n->in[2]);
    if (n->bits == 1) {
        a = IR_OP(&l->b, TY_PRED, "and.pred", condition, a);
        b = IR_OP(&l->b, TY_PRED, "and.pred", ir_not(condition), b);
        return IR_OP(&l->b, TY_PRED, "or.pred", a, b);
    }
    ir_val x = compute(l, n->bits, "selp.b", n->bits, IR_LIST(a, b, condition));
    l->b.before->prev->is_derived = !n->value;
    return x;
}

static ir_val emit_operation(lifter *l, const node *n)
{
    ir_val in[3];
    for (uint32_t i = 0; i < n->count; i++)
        in[i] = operand_of(n->in[i]);
    uint64_t factor = node_has_constant(n, N_MUL) ? n->in[1]->value : 0;
    if (factor && !(factor & (factor - 1)))
        return compute(l, n->bits, opcodes[N_SHL], n->bits,
                       IR_LIST(in[0], ir_imm(__builtin_ctzll(factor))));
    return compute(l, n->bits, opcodes[n->op], n->in[0]->bits, in, n->count);
}

static ir_val emit_value(lifter *l, const node *n)
{
    switch (n->op) {
    case N_UNKNOWN:
    case N_FUNCTION:
    case N_AS_FLOAT:
    case N_RECIPROCAL:
    case N_AS_INTEGER:
        return moved(l, n->bits, ptx_special_named("%unknown"));
    case N_SPECIAL:
        return moved(l, n->bits, ptx_special_named(n->name));
    case N_BROADCAST:
        return IR_OP(&l->b, TY_B32, "shfl.sync.idx.b32", operand_of(n->in[0]), ir_imm(0),
                     ir_imm(31), ir_imm(-1));
    case N_SYMBOL:
        return emit_symbol(l, n);
    case N_ARGUMENT:
        return emit_argument(l, n);
    case N_LOADED:
        return emit_lane(l, n);
    case N_SELECT:
        return emit_select(l, n);
    case N_GENERIC:
        return IR_OP(&l->b, TY_B64, ir_name(&l->b, "cvta.%s.u64", ptx_space_name(n->value)),
                     operand_of(n->in[0]));
    case N_LOW:
    case N_HIGH:
        return half_of(l, operand_of(n->in[0]), n->op == N_HIGH);
    case N_RAISE:
        return moved(l, 64, ir_vector(&l->b, IR_LIST(ir_imm(0), operand_of(n->in[0]))));
    case N_BIT:
        return IR_OP(&l->b, TY_B32, "selp.b32", ir_imm(1), ir_imm(0), operand_of(n->in[0]));
    default:
        return emit_operation(l, n);
    }
}

/* ---- Blocks ---- */

/* What the predecessors write. It is another register than the phi's own, whose old value may
 * still be needed after a branch that is not taken. */
static ir_val inbox_of(lifter *l, node *phi)
{
    if (!phi->symbol)
        phi->symbol = ir_register(&l->b, type_of(phi->bits)).symbol;
    return ir_symbol(phi->symbol);
}

static void set_origins(const lifter *l, uint32_t origin)
{
    for (ptx_instr *at = l->b.before->prev; !at->origin; at = at->prev)
        at->origin = origin;
}

static void emit_node(lifter *l, node *n)
{
    if (n->op == N_ACCESS)
        emit_access(l, n);
    else if (n->op != N_CONSTANT && n->op != N_PHI)
        n->reg = emit_value(l, n).symbol;
    set_origins(l, n->origin);
}

static void finish_block(lifter *l, const piece *p)
{
    VEC_EACH (to, p->leaving) {
        const char *mnemonic = to->phi->bits == 1    ? "mov.pred"
                               : to->phi->bits == 32 ? "mov.b32"
                                                     : "mov.b64";
        IR_EMIT(&l->b, mnemonic, inbox_of(l, to->phi), operand_of(to->phi->in[to->edge]));
    }
    if (p->condition)
        p->branch->guard = in_register(l, p->condition);
    if (p->never_ends) {
        ir_emit(&l->b, IR_NONE, "trap", NULL, 0);
    }
    set_origins(l, p->source->end);
    if (p->never_ends)
        ptx_instr_remove(l->b.f, p->branch);
}

void emit_nodes(lifter *l)
{
    for (size_t i = 1; i < l->cfg.blocks.count; i++) {
        const piece *p = l->piece_of[i];
        l->b.before = p->branch;
        VEC_EACH (n, p->scheduled)
            if ((*n)->op == N_PHI)
                (*n)->reg = moved(l, (*n)->bits, inbox_of(l, *n)).symbol;
        set_origins(l, p->source->first + 1);
        VEC_EACH (n, p->scheduled)
            emit_node(l, *n);
        finish_block(l, p);
    }
}
