/* Applies the opcode table's width rules to each instruction. */
#include "analysis/sites.h"

#include "analysis/async_sites.h"
#include "analysis/builtin_sites.h"
#include "ir/directives.h"

#include <stdio.h>

static unsigned count_modifier(const ptx_instr *instr)
{
    return ptx_has(instr, "x4") ? 4 : ptx_has(instr, "x2") ? 2 : 1;
}

/* cp.async to, from, size [, source-size | ignore-source] [, cache-policy] */
static void measure_copy(site *s)
{
    const ptx_operand *x = s->instr->operands;
    unsigned fixed = 3 + ptx_has(s->instr, "L2::cache_hint");
    if (x[2].kind != OPND_INT || (x[2].value != 4 && x[2].value != 8 && x[2].value != 16)) {
        s->extent = EXTENT_UNKNOWN;
        return;
    }
    s->width_bytes = s->align_bytes = x[2].value;
    if (s->role == ADDR_READ && s->instr->operand_count > fixed) {
        s->extent = EXTENT_OPERAND;
        s->size = &x[3];
    }
}

/* A matrix is m x k (a), k x n (b) or m x n (c, d), stored by rows or by columns. */
static void measure_tile(site *s)
{
    const ptx_instr *instr = s->instr;
    unsigned m = 0, n = 0, k = 0;
    for (unsigned i = 0; i < instr->name->modifier_count && !k; i++)
        /* NOLINTNEXTLINE(cert-err34-c): a modifier that is no shape leaves k at 0. */
        sscanf(instr->name->modifiers[i], "m%3un%3uk%3u", &m, &n, &k);
    unsigned height = ptx_has(instr, "b") ? k : m, width = ptx_has(instr, "a") ? k : n;
    unsigned row_elements = ptx_has(instr, "col") ? height : width;
    s->rows = ptx_has(instr, "col") ? width : height;
    s->element_bits = ptx_type_bits(instr->name->types[0]);
    s->width_bytes = row_elements * s->element_bits / 8;
    s->align_bytes = 4;
    s->extent = s->width_bytes && s->rows ? EXTENT_TILE : EXTENT_UNKNOWN;
    if (instr->operand_count > 2) {
        s->size = &instr->operands[2];
    } else if (s->extent == EXTENT_TILE) {
        s->extent = EXTENT_FIXED;
        s->width_bytes *= s->rows;
    }
}

/* Forms from sm_100 on that leave out some of the bytes in their range. */
static bool skips_bytes(const ptx_instr *instr, uint32_t width_bytes)
{
    for (const ptx_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if (width_bytes > 16 && x->kind == OPND_VECTOR && x->count &&
            (x->items[0].kind == OPND_SINK || x->items[x->count - 1].kind == OPND_SINK))
            return true;
    return false;
}

/* The compiler may widen a load over bytes that it does not use, and then says which it does. */
static void trim_unused_bytes(site *s)
{
    const char *mask = ptx_pragma_argument(s->instr->prev, "used_bytes_mask");
    uint64_t used = mask && ptx_opcode(s->instr) == OP_LD ? strtoull(mask, NULL, 0) : 0;
    if (used)
        s->width_bytes = MIN(s->width_bytes, 64U - __builtin_clzll(used));
}

static void measure(site *s)
{
    const ptx_mnemonic *name = s->instr->name;
    switch (ptx_ops[name->op].width) {
    case WIDTH_TYPE:
        s->width_bytes = s->align_bytes = ptx_type_bits(name->types[0]) / 8 * name->vector;
        trim_unused_bytes(s);
        break;
    case WIDTH_COPY:
        measure_copy(s);
        break;
    case WIDTH_BULK:
        s->extent = EXTENT_OPERAND;
        s->size = &s->instr->operands[2];
        s->align_bytes = 16;
        break;
    case WIDTH_BARRIER:
        s->width_bytes = s->align_bytes = 8;
        break;
    case WIDTH_MATRIX_ROW:
        s->extent = ptx_has(s->instr, "m8n8") ? EXTENT_ROWS : EXTENT_UNKNOWN;
        s->width_bytes = s->align_bytes = 16;
        s->rows = 8 * count_modifier(s->instr);
        break;
    case WIDTH_TILE:
        measure_tile(s);
        break;
    default:
        s->extent = EXTENT_UNKNOWN;
    }
    if (skips_bytes(s->instr, s->width_bytes))
        s->extent = EXTENT_UNKNOWN;
}

static bool is_fixed_parameter(const ssa *values, const site *s)
{
    uint32_t ignored;
    return s->space == SPACE_PARAM &&
           (s->address->items[0].kind == OPND_SYMBOL ||
            argument_offset(values, s->instr, s->instr->name->vector - 1, &ignored));
}

/* The grid barrier of cooperative groups builds the address of the driver's workspace from %envreg.
 */
static bool comes_from_driver(const ssa *values, const ptx_operand *x, unsigned depth)
{
    if (x->kind == OPND_SPECIAL)
        return x->special == SPECIAL_ENVREG;
    if (x->kind == OPND_VECTOR)
        return x->count && comes_from_driver(values, &x->items[0], depth);
    const ptx_instr *instr = ssa_definition(ssa_of(values, x));
    return depth && instr && (instr->name->traits & OP_PURE) && instr->operand_count > 1 &&
           comes_from_driver(values, &instr->operands[1], depth - 1);
}

/* A root in another state space than the access says nothing about it. */
static const root *usable_root(const roots *r, const site *s)
{
    const root *found = root_of_operand(r, &s->address->items[0]);
    if (!found || s->space == SPACE_GENERIC || !root_is_fixed(found))
        return found;
    ptx_space home = found->symbol ? variable_space(found->symbol) : SPACE_GLOBAL;
    bool is_own_block = home == SPACE_SHARED && s->space == SPACE_CLUSTER;
    return home == s->space || is_own_block ? found : NULL;
}

/* The device runtime lends it for the arguments of one launch. */
static bool is_launch_buffer(const root *r)
{
    const ptx_instr *instr = r && r->kind == ROOT_LOADED ? r->value->instr : NULL;
    if (instr && ptx_opcode(instr) == OP_LD && instr->name->spaces[0] == SPACE_PARAM)
        instr = instr->prev;
    if (!instr || ptx_opcode(instr) != OP_CALL || instr->operands[CALL_CALLEE].kind != OPND_SYMBOL)
        return false;
    const char *callee = instr->operands[CALL_CALLEE].symbol->name;
    return text_starts_with(callee, "__cudaCDP") && strstr(callee, "GetParameterBuffer");
}

static bool has_constant(const ptx_instr *instr, ptx_op op, int64_t value)
{
    return instr && ptx_opcode(instr) == op && instr->operand_count == 3 &&
           instr->operands[2].kind == OPND_INT && instr->operands[2].value == value;
}

bool rounds_down_to_word(const ssa *values, const ptx_instr *instr)
{
    const ptx_operand *x = instr->operands;
    if (has_constant(instr, OP_AND, -ROUNDED_BYTES) || has_constant(instr, OP_AND, ~2))
        return x[1].kind == OPND_REG &&
               !has_constant(ssa_definition(ssa_of(values, &x[1])), OP_ADD, ROUNDED_BYTES - 1);
    bool is_sum = ptx_opcode(instr) == OP_ADD;
    if ((!is_sum && ptx_opcode(instr) != OP_SUB) || x[1].kind != OPND_REG)
        return false;
    const ptx_instr *low = ssa_definition(ssa_skip_moves(ssa_of(values, &x[2])));
    if (is_sum)
        low = low && ptx_opcode(low) == OP_NEG ? ssa_definition(ssa_of(values, &low->operands[1]))
                                               : NULL;
    return (has_constant(low, OP_AND, 3) || has_constant(low, OP_AND, 2)) &&
           ssa_skip_moves(ssa_of(values, &low->operands[1])) ==
               ssa_skip_moves(ssa_of(values, &x[1]));
}

static ptx_instr *find_rounding(const ssa *values, const site *s)
{
    if (s->extent != EXTENT_FIXED || s->width_bytes != ROUNDED_BYTES || s->address->value ||
        s->role == ADDR_WRITE)
        return NULL;
    const ssa_value *v = ssa_skip_moves(ssa_of(values, s->address->items));
    if (ssa_definition(v) && ptx_opcode(v->instr) == OP_CVTA)
        v = ssa_skip_moves(ssa_of(values, &v->instr->operands[1]));
    return ssa_definition(v) && rounds_down_to_word(values, v->instr) ? v->instr : NULL;
}

static void add_site(arena *mem, const roots *r, site s, site_list *out)
{
    if (s.extent != EXTENT_MATRIX)
        s.root = usable_root(r, &s);
    if (!s.root && s.space != SPACE_GENERIC && s.space != SPACE_GLOBAL && s.space != SPACE_SHARED)
        s.extent = EXTENT_UNKNOWN;
    if (!is_launch_buffer(s.root))
        VEC_PUSH(mem, *out, s);
}

/* Whether each address among the operands is one that the opcode's row accounts for. */
static bool has_known_addresses(const ptx_instr *instr)
{
    const ptx_op_info *info = &ptx_ops[ptx_opcode(instr)];
    for (uint32_t i = 0; i < instr->operand_count && !(info->traits & OP_HINTS); i++) {
        const ptx_operand *x = &instr->operands[i];
        if (x->kind == OPND_ADDRESS && ptx_operand_role(instr, i) < ADDR_READ &&
            x != barrier_operand(instr))
            return false;
    }
    return true;
}

static void add_unknown_site(arena *mem, site model, site_list *out)
{
    model.extent = EXTENT_UNKNOWN;
    VEC_PUSH(mem, *out, model);
}

static void add_sites(arena *mem, const roots *r, site model, site_list *out)
{
    const ptx_instr *instr = model.instr;
    const ptx_op_info *info = &ptx_ops[ptx_opcode(instr)];
    if (!instr->name->is_understood) {
        add_unknown_site(mem, model, out);
        return;
    }
    if (builtin_sites_find(mem, r, model, out))
        return;
    site async[MAX_ASYNC_SITES] = {model, model};
    unsigned async_count = async_sites_find(mem, r, async);
    for (unsigned i = 0; i < async_count; i++)
        add_site(mem, r, async[i], out);
    if (info->width == WIDTH_OPAQUE ? !async_count : !has_known_addresses(instr))
        add_unknown_site(mem, model, out);
    for (unsigned i = 0, addresses = 0; i < PTX_MAX_ROLES; i++) {
        if (info->roles[i] < ADDR_READ)
            continue;
        site s = model;
        s.address = &instr->operands[i];
        s.role = info->roles[i];
        s.space = instr->name->spaces[addresses++];
        if (is_fixed_parameter(r->ssa, &s) || comes_from_driver(r->ssa, &s.address->items[0], 8))
            continue;
        measure(&s);
        s.rounding = find_rounding(r->ssa, &s);
        add_site(mem, r, s, out);
    }
}

void sites_find(arena *mem, const cfg *g, const roots *r, uint32_t first_id, site_list *out)
{
    *out = (site_list){0};
    VEC_EACH (b, g->blocks)
        BLOCK_EACH_INSTR (instr, *b)
            add_sites(mem, r, (site){.instr = instr, .block = *b}, out);
    VEC_EACH (s, *out)
        s->id = first_id++;
}
