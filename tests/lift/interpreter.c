/* The few instructions that the lifter emits, as the PTX ISA defines them. */
#include "lift/interpreter.h"

enum { MAX_STEPS = 1 << 20, WINDOW_SHIFT = 40, BLOCK_RANK = 3, MAX_LOADED_BYTES = 32 };
enum { VARIABLE_ADDRESS = 0x123400, FRAME_START = 0xfff000 };

typedef struct {
    uint64_t bits;
    bool is_unknown;
} value;

typedef struct {
    const thread_run *run;
    const roots *roots;
    value *registers;
    const root **chosen; /* by root: the fixed one that it stands for now */
    bool is_lost;
} machine;

static uint64_t truncated(uint64_t x, unsigned bits)
{
    return bits < 64 ? x & ((UINT64_C(1) << bits) - 1) : x;
}

static int64_t as_signed(uint64_t x, unsigned bits)
{
    unsigned spare = (64 - bits) % 64;
    return (int64_t)(x << spare) >> spare;
}

static uint64_t window_of(ptx_space space)
{
    return space == SPACE_GLOBAL ? 0 : (uint64_t)space << WINDOW_SHIFT;
}

static value special_value(const machine *m, const ptx_operand *x)
{
    const thread_run *run = m->run;
    const uint32_t *block_size = run->launch->block, *thread = run->thread_index;
    switch (x->special) {
    case SPECIAL_TID:
        return (value){thread[x->axis]};
    case SPECIAL_NTID:
        return (value){block_size[x->axis]};
    case SPECIAL_CTAID:
        return (value){run->block_index[x->axis]};
    case SPECIAL_NCTAID:
        return (value){run->launch->grid[x->axis]};
    case SPECIAL_LANEID:
        return (value){((thread[2] * block_size[1] + thread[1]) * block_size[0] + thread[0]) % 32};
    case SPECIAL_DYNAMIC_SMEM_SIZE:
        return (value){run->launch->shared_bytes + run->static_shared_bytes};
    case SPECIAL_CLUSTER:
        return (value){BLOCK_RANK};
    default:
        return (value){FRAME_START, !text_is(x->name, "%frame_start")};
    }
}

static value read_operand(const machine *m, const ptx_operand *x)
{
    if (x->kind == OPND_SPECIAL)
        return special_value(m, x);
    if (x->kind == OPND_VECTOR) {
        value low = read_operand(m, &x->items[0]), high = read_operand(m, &x->items[1]);
        return (value){truncated(low.bits, 32) | high.bits << 32,
                       low.is_unknown || high.is_unknown};
    }
    if (x->kind != OPND_REG)
        return (value){x->kind == OPND_SYMBOL ? VARIABLE_ADDRESS : x->value};
    value v = m->registers[x->symbol->index];
    return (value){v.bits ^ x->negated, v.is_unknown};
}

static uint64_t read_known(machine *m, const ptx_operand *x)
{
    value v = read_operand(m, x);
    m->is_lost |= v.is_unknown;
    return v.bits;
}

static void write_register(machine *m, const ptx_operand *x, value v)
{
    if (x->kind == OPND_REG)
        m->registers[x->symbol->index] =
            (value){truncated(v.bits, ptx_type_bits(x->symbol->type)), v.is_unknown};
}

/* ---- Roots ---- */

static const root *fixed_root(const machine *m, const root *r)
{
    return r && !root_is_fixed(r) ? m->chosen[r->id] : r;
}

static const root *merge_made_by(const machine *m, const ssa_value *v)
{
    const root *r = root_of_value(m->roots, v);
    return r && r->kind == ROOT_MERGE && r->value == v ? r : NULL;
}

/* All the phis of a block choose at once. */
static void follow_edge(machine *m, const block *from, const block *to)
{
    size_t edge = 0, count = m->roots->all.count;
    const root *before[count + 1];
    while (to->preds.at[edge] != from)
        edge++;
    VEC_EACH (r, m->roots->all)
        before[(*r)->id] = root_is_fixed(*r) ? *r : m->chosen[(*r)->id];
    VEC_EACH (r, m->roots->all) {
        if ((*r)->kind == ROOT_MERGE && (*r)->value->kind == VALUE_PHI &&
            (*r)->value->block == to) {
            const root *input = root_of_value(m->roots, (*r)->value->inputs[edge]);
            m->chosen[(*r)->id] = input ? before[input->id] : NULL;
        }
    }
}

static uint64_t base_of(const machine *m, const root *r, ptx_space space)
{
    uint64_t base = VARIABLE_ADDRESS;
    if (r->kind == ROOT_ARGUMENT)
        memcpy(&base, m->run->launch->bytes + r->offset_bytes, sizeof base);
    else if (space == SPACE_GENERIC)
        base += window_of(r->symbol->space);
    return base;
}

/* ---- Accesses ---- */

static void write_lanes(machine *m, const ptx_instr *instr, const uint8_t *bytes)
{
    const ptx_operand *to = instr->operands;
    unsigned bits = ptx_type_bits(instr->name->types[0]);
    for (uint32_t lane = 0; lane < MAX(to->count, 1); lane++) {
        value v = {0, !bytes};
        if (bytes)
            memcpy(&v.bits, bytes + lane * bits / 8, bits / 8);
        if (ptx_type_classify(instr->name->types[0]) == CLASS_SIGNED)
            v.bits = as_signed(v.bits, bits);
        write_register(m, to->count ? &to->items[lane] : to, v);
    }
}

static uint32_t size_of(machine *m, const site *s)
{
    if (s->extent != EXTENT_OPERAND)
        return s->width_bytes;
    uint64_t size = read_known(m, s->size);
    bool cancels = s->size->kind == OPND_REG && s->size->symbol->type == TY_PRED;
    return cancels ? (size ? 0 : s->width_bytes) : size;
}

static void touch_site(machine *m, const site *s)
{
    uint8_t bytes[MAX_LOADED_BYTES] = {0};
    m->is_lost |= !s->address;
    landing at = {s, fixed_root(m, s->root), .size_bytes = size_of(m, s)};
    if (m->is_lost || !at.size_bytes)
        return;
    const ptx_operand *base = s->address->items;
    at.address = read_known(m, base) + s->address->value;
    if (at.root)
        at.offset_bytes = as_signed(at.address - base_of(m, at.root, s->space),
                                    ptx_type_bits(base->symbol->type));
    bool is_loaded = !m->is_lost && m->run->touch(m->run->context, &at, bytes);
    if (ptx_operand_role(s->instr, 0) == DEF)
        write_lanes(m, s->instr, is_loaded ? bytes : NULL);
}

/* ---- Arithmetic ---- */

static bool compute(const ptx_mnemonic *name, const uint64_t in[3], uint64_t *out)
{
    ptx_type type = name->types[name->op == OP_CVT];
    unsigned bits = ptx_type_bits(type);
    bool is_signed = ptx_type_classify(type) == CLASS_SIGNED;
    __int128 x = is_signed ? as_signed(in[0], bits) : (__int128)truncated(in[0], bits);
    __int128 y = is_signed ? as_signed(in[1], bits) : (__int128)truncated(in[1], bits);
    unsigned amount = MIN((uint32_t)in[1], bits);
    /* clang-format off */
    switch (name->op) {
    case OP_MOV: case OP_CVT: *out = x; break;
    case OP_CVTA: *out = x + window_of(name->spaces[0]); break;
    case OP_ADD: *out = x + y; break;
    case OP_SUB: *out = x - y; break;
    case OP_MUL: *out = name->product == PRODUCT_HIGH ? (uint64_t)(x * y >> bits) : in[0] * in[1]; break;
    case OP_DIV: *out = y ? x / y : 0; return y;
    case OP_REM: *out = y ? x % y : 0; return y;
    case OP_MIN: *out = MIN(x, y); break;
    case OP_MAX: *out = MAX(x, y); break;
    case OP_ABS: *out = x < 0 ? -x : x; break;
    case OP_POPC: *out = __builtin_popcountll(x); break;
    case OP_AND: *out = x & y; break;
    case OP_OR: *out = x | y; break;
    case OP_XOR: *out = x ^ y; break;
    case OP_NOT: *out = ~x; break;
    case OP_SHL: *out = (unsigned __int128)x << amount; break;
    case OP_SHR: *out = x >> amount; break;
    case OP_BFE: *out = as_signed(x >> in[1], in[2]); break;
    case OP_SETP: *out = name->comparison == CMP_EQ ? x == y : x < y; break;
    default: return false;
    }
    /* clang-format on */
    return true;
}

static value select_value(machine *m, const ptx_instr *instr)
{
    value condition = read_operand(m, &instr->operands[3]);
    const ptx_operand *chosen = &instr->operands[condition.bits ? 1 : 2];
    const root *merge = merge_made_by(m, ssa_of(m->roots->ssa, instr->operands));
    if (merge)
        m->chosen[merge->id] = fixed_root(m, root_of_operand(m->roots, chosen));
    value v = read_operand(m, chosen);
    return (value){v.bits, v.is_unknown || condition.is_unknown};
}

/* One known input may decide an `and` or an `or` of predicates. */
static bool is_decided(const ptx_instr *instr, value input)
{
    ptx_op op = ptx_opcode(instr);
    return instr->name->types[0] == TY_PRED && !input.is_unknown &&
           (input.bits ? op == OP_OR : op == OP_AND);
}

static value result_of(machine *m, const ptx_instr *instr)
{
    if (ptx_opcode(instr) == OP_SELP)
        return select_value(m, instr);
    uint64_t in[3] = {0};
    value v = {0};
    for (uint32_t i = 1; i < MIN(instr->operand_count, 1 + COUNT_OF(in)); i++) {
        value input = read_operand(m, &instr->operands[i]);
        if (is_decided(instr, input))
            return input;
        in[i - 1] = input.bits;
        v.is_unknown |= input.is_unknown;
    }
    v.is_unknown |= !compute(instr->name, in, &v.bits);
    return v;
}

static void execute(machine *m, const ptx_instr *instr)
{
    const ptx_operand *to = instr->operands;
    uint32_t offset_bytes;
    if (argument_offset(m->roots->ssa, instr, 0, &offset_bytes)) {
        write_lanes(m, instr, m->run->launch->bytes + offset_bytes);
    } else if (instr->name->traits & OP_PURE || ptx_opcode(instr) == OP_SHFL) {
        value v = result_of(m, instr);
        write_register(m, to, v);
        for (uint32_t half = 0; half < to->count; half++)
            write_register(m, &to->items[half], (value){v.bits >> 32 * half, v.is_unknown});
    } else {
        VEC_EACH (s, m->run->routine->sites)
            if (s->instr == instr)
                touch_site(m, s);
    }
}

/* The assembler lets one thread of a warp reduce for all. */
static bool is_chosen_by_warp(const machine *m, const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_RED && instr->guard.kind &&
           read_operand(m, &instr->guard).is_unknown;
}

/* The block that comes next; or NULL. */
static const block *run_block(machine *m, const block *b, int *steps_left)
{
    BLOCK_EACH_INSTR (instr, b) {
        m->is_lost |= --*steps_left < 0 || ptx_opcode(instr) == OP_BRX;
        if (is_chosen_by_warp(m, instr) || (instr->guard.kind && !read_known(m, &instr->guard)))
            continue;
        if (ptx_opcode(instr) == OP_BRA)
            return m->run->routine->cfg.block_of[instr->operands->symbol->definition->index];
        if (instr->name->traits & OP_ENDS_BLOCK)
            return NULL;
        execute(m, instr);
    }
    return b->fallthrough;
}

bool thread_interpret(const thread_run *run)
{
    const routine *r = run->routine;
    machine m = {run, &r->roots, heap_alloc((r->f->registers.count + 1) * sizeof(value)),
                 heap_alloc((r->roots.all.count + 1) * sizeof(root *))};
    int steps_left = MAX_STEPS;
    for (const block *b = r->cfg.blocks.at[0], *next; b && !m.is_lost; b = next)
        if ((next = run_block(&m, b, &steps_left)))
            follow_edge(&m, b, next);
    free(m.registers);
    free(m.chosen);
    return !m.is_lost;
}
