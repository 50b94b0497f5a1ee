/* PTX ISA: "cp.async.bulk.tensor", "st.async" and "wgmma.mma_async". */
#include "analysis/async_sites.h"

#include <stdio.h>

enum { BARRIER_BYTES = 8, BOX_ALIGNMENT = 128, WGMMA_ROWS = 64, MAX_DESCRIPTOR_VALUES = 256 };

ptx_operand *barrier_operand(const ptx_instr *instr)
{
    uint32_t at = ptx_ops[ptx_opcode(instr)].width == WIDTH_BULK ? 3 : 2;
    return ptx_has(instr, "mbarrier::complete_tx::bytes") && at < instr->operand_count &&
                   instr->operands[at].kind == OPND_ADDRESS
               ? &instr->operands[at]
               : NULL;
}

/* It lies in the space of the destination. */
static unsigned find_barrier(site *s)
{
    s->address = barrier_operand(s->instr);
    s->role = ADDR_UPDATE;
    s->space = s->instr->name->spaces[0];
    s->width_bytes = s->align_bytes = BARRIER_BYTES;
    return s->address != NULL;
}

/* The hardware holds the global side to the map, and the host holds the map to its buffer. */
static unsigned find_box(const roots *r, site *s)
{
    ptx_operand *x = s->instr->operands;
    bool is_store = s->instr->name->spaces[0] == SPACE_GLOBAL;
    if (s->instr->operand_count < 2 || x[0].kind != OPND_ADDRESS || x[1].kind != OPND_ADDRESS ||
        !argument_at(r->ssa, &x[!is_store], 0, TENSOR_MAP_BYTES, &s->map_offset_bytes))
        return 0;
    s->address = &x[is_store];
    s->role = is_store ? ADDR_READ : ADDR_WRITE;
    s->space = s->instr->name->spaces[is_store];
    s->extent = EXTENT_BOX;
    s->align_bytes = BOX_ALIGNMENT;
    return 1;
}

static unsigned find_store(site *s)
{
    const ptx_mnemonic *name = s->instr->name;
    s->address = s->instr->operands;
    s->role = name->op == OP_ST_ASYNC ? ADDR_WRITE : ADDR_UPDATE;
    s->space = name->spaces[0];
    s->width_bytes = s->align_bytes = ptx_type_bits(name->types[0]) / 8 * name->vector;
    return s->width_bytes && s->instr->operand_count && s->address->kind == OPND_ADDRESS;
}

/* A descriptor packs an address with shifts and masks, which hide its root. */
typedef struct {
    const roots *roots;
    const ssa_value *seen[MAX_DESCRIPTOR_VALUES];
    size_t count;
    const root *found;
    bool is_unclear;
} variable_search;

static void search_value(variable_search *s, const ssa_value *v)
{
    for (size_t i = 0; i < s->count; i++)
        if (s->seen[i] == v)
            return;
    s->is_unclear |= s->count == MAX_DESCRIPTOR_VALUES;
    if (v && !s->is_unclear && v->reg->type != TY_PRED)
        s->seen[s->count++] = v;
}

static void search_operand(ptx_operand *leaf, ptx_role role, void *context)
{
    variable_search *s = context;
    if (leaf->kind == OPND_SYMBOL && leaf->symbol->space == SPACE_SHARED) {
        const root *variable = root_of_operand(s->roots, leaf);
        s->is_unclear |= s->found && s->found != variable;
        s->found = variable;
    } else if (role == USE) {
        search_value(s, ssa_of(s->roots->ssa, leaf));
    }
}

/* The one shared variable that goes into a descriptor; or NULL. */
static const root *variable_behind(const roots *r, const ptx_operand *descriptor)
{
    variable_search s = {r};
    search_value(&s, ssa_of(r->ssa, descriptor));
    for (size_t i = 0; i < s.count; i++) {
        const ssa_value *v = s.seen[i];
        search_value(&s, v->previous);
        for (size_t edge = 0; v->inputs && edge < v->block->preds.count; edge++)
            search_value(&s, v->inputs[edge]);
        if (v->instr && ((v->instr->name->traits & OP_PURE) || ptx_opcode(v->instr) == OP_SHFL))
            ptx_visit_operands(v->instr, search_operand, &s);
    }
    return s.is_unclear ? NULL : s.found;
}

static void describe_matrix(arena *mem, const roots *r, site *s, ptx_operand *descriptor)
{
    s->address = ARENA_NEW(mem, ptx_operand);
    *s->address = (ptx_operand){OPND_ADDRESS, .count = 1, .items = descriptor};
    s->role = ADDR_READ;
    s->space = SPACE_SHARED;
    s->root = variable_behind(r, descriptor);
    s->extent = EXTENT_MATRIX;
    s->align_bytes = 1;
}

static uint32_t descriptor_field(uint64_t descriptor, unsigned first_bit)
{
    return (descriptor >> first_bit) % (1 << DESCRIPTOR_FIELD_BITS) * DESCRIPTOR_UNIT_BYTES;
}

/* A matrix is made of groups of eight lines. Without a swizzle, a line has 16 bytes, groups lie
 * `stride` apart along the rows and `leading` apart along k. With one, a line has 32 to 128 bytes
 * and holds all of k; or if the matrix is transposed, the two distances trade places. */
uint32_t matrix_bytes(const site *s, uint64_t descriptor)
{
    uint32_t leading = descriptor_field(descriptor, DESCRIPTOR_LEADING_BIT);
    uint32_t stride = descriptor_field(descriptor, DESCRIPTOR_STRIDE_BIT);
    uint32_t swizzle = descriptor >> DESCRIPTOR_SWIZZLE_BIT, line = 256 >> swizzle;
    uint32_t last_group = stride * (s->rows / MATRIX_GROUP_LINES - 1), last_byte = 2 * s->rows - 1;
    if (!swizzle)
        return last_group + leading + MATRIX_GROUP_LINES * DESCRIPTOR_UNIT_BYTES;
    uint32_t last_line = line * (MATRIX_GROUP_LINES - 1);
    if (!s->is_transposed)
        return last_group + last_line + MATRIX_DEPTH_BYTES;
    return leading * (last_byte / line) + stride + last_line + last_byte % line + 1;
}

/* wgmma d, a, b, scale-d [, scale-a, scale-b [, transpose-a if a is a descriptor, transpose-b]] */
static unsigned find_matrices(arena *mem, const roots *r, site out[MAX_ASYNC_SITES])
{
    const ptx_instr *instr = out->instr;
    unsigned columns = 0, count = instr->operand_count;
    for (unsigned i = 0; i < instr->name->modifier_count; i++)
        /* NOLINTNEXTLINE(cert-err34-c): a modifier that is no shape leaves it as it is. */
        sscanf(instr->name->modifiers[i], "m64n%3u", &columns);
    if (columns < MATRIX_GROUP_LINES || count < 4)
        return 0;
    describe_matrix(mem, r, &out[0], &instr->operands[2]);
    out[0].rows = columns;
    out[0].is_transposed = count > 6 && instr->operands[count - 1].value;
    if (instr->operands[1].kind == OPND_VECTOR)
        return 1;
    describe_matrix(mem, r, &out[1], &instr->operands[1]);
    out[1].rows = WGMMA_ROWS;
    out[1].is_transposed = count > 7 && instr->operands[count - 2].value;
    return 2;
}

unsigned async_sites_find(arena *mem, const roots *r, site out[MAX_ASYNC_SITES])
{
    switch (ptx_opcode(out->instr)) {
    case OP_CP_BULK:
    case OP_CP_REDUCE_BULK:
        return find_barrier(out);
    case OP_CP_TENSOR:
    case OP_CP_REDUCE_TENSOR:
        return find_box(r, out) ? 1 + find_barrier(out + 1) : 0;
    case OP_ST_ASYNC:
    case OP_RED_ASYNC:
        return find_store(out) ? 1 + find_barrier(out + 1) : 0;
    case OP_WGMMA_MMA:
        return find_matrices(mem, r, out);
    default:
        return 0;
    }
}
