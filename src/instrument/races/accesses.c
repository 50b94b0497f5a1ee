/* Describes each access to the device code: where it lies, how it is made, and what it writes. */
#include "instrument/races/detector.h"

enum { CLUSTER_SM = 90, WORD_BITS = 64 };

/* ---- Addresses ---- */

bool has_clusters(const detector *d)
{
    return d->w->twin->module->sm >= CLUSTER_SM;
}

static ir_val emit_in_block(ir_builder *b, ir_val rank, ir_val address)
{
    ir_val offset =
        IR_OP(b, TY_B32, "and.b32", ir_resize(b, address, 32), ir_imm(SHARED_OFFSET_MASK));
    ir_val low = IR_OP(b, TY_B32, "mad.lo.u32", rank, ir_imm(1 << RACE_RANK_SHIFT), offset);
    return IR_OP(b, TY_B64, "or.b64", ir_resize(b, low, 64), ir_imm((int64_t)RACE_SHARED));
}

ir_val emit_own_shared(const detector *d, ir_builder *b, ir_val offset)
{
    ir_val rank = has_clusters(d) ? ptx_special_named("%cluster_ctarank") : ir_imm(0);
    return emit_in_block(b, IR_OP(b, TY_B32, "mov.u32", rank), offset);
}

static ir_val emit_in_cluster(ir_builder *b, ir_val address)
{
    address = ir_resize(b, address, 32);
    return emit_in_block(b, IR_OP(b, TY_B32, "getctarank.shared::cluster.u32", address), address);
}

static race_address emit_generic(const detector *d, ir_builder *b, ir_val address)
{
    const char *space = has_clusters(d) ? "shared::cluster" : "shared";
    ir_val is_shared = IR_OP(b, TY_PRED, ir_name(b, "isspacep.%s", space), address);
    ir_val is_global = IR_OP(b, TY_PRED, "isspacep.global", address);
    ir_val inner = IR_OP(b, TY_B64, ir_name(b, "cvta.to.%s.u64", space), address);
    ir_val shared = has_clusters(d) ? emit_in_cluster(b, inner) : emit_own_shared(d, b, inner);
    ir_val either = IR_OP(b, TY_B64, "selp.b64", shared, address, is_shared);
    return (race_address){either, ir_or(b, is_shared, is_global)};
}

static race_address emit_in_space(const detector *d, ir_builder *b, ir_val address, ptx_space space)
{
    if (space == SPACE_SHARED)
        return (race_address){emit_own_shared(d, b, address)};
    if (space == SPACE_CLUSTER)
        return (race_address){emit_in_cluster(b, address)};
    return space == SPACE_GENERIC ? emit_generic(d, b, address) : (race_address){address};
}

/* In a register of its own, which the instruction cannot write. */
static ir_val emit_sum(ir_builder *b, const ptx_operand *address)
{
    ir_val base = ir_resize(b, ir_in_register(b, address->items[0]), 64);
    return IR_OP(b, TY_B64, "add.s64", base, ir_imm(address->value));
}

race_address emit_race_address(const detector *d, ir_builder *b, const ptx_operand *address,
                               ptx_space space)
{
    return emit_in_space(d, b, emit_sum(b, address), space);
}

/* Most reads through a pointer that was loaded lie far from all that the launch writes. */
static ir_val emit_is_watched(const detector *d, ir_builder *b, ir_val address)
{
    size_t at = offsetof(race_thread, launch);
    ir_val start =
        IR_OP(b, TY_B64, "ld.local.u64",
              ir_address(b, d->state, (int64_t)(at + offsetof(race_launch, watched_start))));
    ir_val size =
        IR_OP(b, TY_B64, "ld.local.u64",
              ir_address(b, d->state, (int64_t)(at + offsetof(race_launch, watched_bytes))));
    ir_val distance = IR_OP(b, TY_B64, "sub.s64", address, start);
    return IR_OP(b, TY_PRED, "setp.lt.u64", distance, size);
}

static ir_val emit_variable(const detector *d, ir_builder *b, const root *r)
{
    if (!r || r->kind != ROOT_VARIABLE || r->symbol->space != SPACE_SHARED)
        return ir_imm(0);
    ir_val start = IR_OP(b, TY_B32, "mov.u32", ir_symbol(r->symbol));
    start = ir_resize(b, IR_OP(b, TY_B32, "and.b32", start, ir_imm(SHARED_OFFSET_MASK)), 64);
    ir_val size = ir_resize(b, size_of_fixed_root(b, r), 64);
    ir_val both = IR_OP(b, TY_B64, "mad.lo.u64", size, ir_imm(1 << VARIABLE_SIZE_SHIFT), start);
    int64_t number = name_object(d->w, r) >> BOUNDS_TAG_SHIFT;
    return ir_add_imm(b, both, number << VARIABLE_NUMBER_SHIFT);
}

/* ---- Values ---- */

static ir_val emit_bits(ir_builder *b, ir_val x, ptx_type type)
{
    unsigned bits = ptx_type_bits(type);
    if (x.kind != OPND_REG) {
        ir_val constant = x;
        x = ir_register(b, bits > 32 ? TY_B64 : TY_B32);
        bool is_real = constant.kind == OPND_F32 || constant.kind == OPND_F64;
        IR_EMIT(b, ir_name(b, "mov.%c%u", is_real ? 'f' : 'b', ir_bits(x)), x, constant);
    } else if (ir_bits(x) > 8) {
        ir_val from = x;
        x = ir_register(b, ir_bits(x) == 64 ? TY_B64 : ir_bits(x) == 32 ? TY_B32 : TY_B16);
        ir_move(b, IR_NONE, x, from);
    }
    x = ir_resize(b, x, WORD_BITS);
    return bits < WORD_BITS ? IR_OP(b, TY_B64, "and.b64", x, ir_imm((INT64_C(1) << bits) - 1)) : x;
}

static bool is_scalar(const ptx_operand *x)
{
    if (x->kind == OPND_REG)
        return x->name || x->symbol->vector == 1;
    return x->kind == OPND_INT || x->kind == OPND_F32 || x->kind == OPND_F64;
}

/* False if what a store writes does not come in parts that fit two words. */
static bool emit_value(ir_builder *b, const site *s, ir_val words[2])
{
    const ptx_instr *instr = s->instr;
    if (ptx_opcode(instr) != OP_ST || s->width_bytes > MAX_GRANULE_BYTES)
        return false;
    const ptx_operand *stored = &instr->operands[1];
    const ptx_operand *parts = stored->kind == OPND_VECTOR ? stored->items : stored;
    unsigned count = instr->name->vector, bits = ptx_type_bits(instr->name->types[0]);
    if (stored->kind == OPND_VECTOR && stored->count != count)
        return false;
    for (unsigned i = 0; i < count; i++)
        if (bits > WORD_BITS || !is_scalar(&parts[i]))
            return false;
    for (unsigned i = 0; i < count; i++) {
        ir_val part = emit_bits(b, parts[i], instr->name->types[0]);
        ir_val *word = &words[i * bits / WORD_BITS];
        part = IR_OP(b, TY_B64, "shl.b64", part, ir_imm(i * bits % WORD_BITS));
        *word = IR_OP(b, TY_B64, "or.b64", part, *word);
    }
    return true;
}

/* ---- Checks ---- */

typedef struct {
    const site *site;
    uint32_t place, manner;
    ir_val address; /* in the site's space */
    ir_val size, words[2];
} access;

/* A header's function is known by the user's call of it. */
static ir_val emit_stamped_place(const detector *d, ir_builder *b, const access *a)
{
    if (d->w->routine->f->is_kernel || ptx_loc_of_user(d->w->twin->module, a->site->instr->loc))
        return ir_imm(a->place);
    ir_val caller = IR_OP(b, TY_B32, "and.b32", ir_resize(b, d->w->origin, 32),
                          ir_imm((1 << ORIGIN_PLACE_BITS) - 1));
    ir_val is_known = IR_OP(b, TY_PRED, "setp.ne.u32", caller, ir_imm(0));
    return IR_OP(b, TY_B32, "selp.b32", caller, ir_imm(a->place), is_known);
}

static void emit_check(const detector *d, ir_builder *b, ir_val condition, const access *a)
{
    const site *s = a->site;
    bool is_fixed = s->root && root_is_fixed(s->root);
    race_address at = emit_in_space(d, b, a->address, s->space);
    if (s->role == ADDR_READ && site_may_be_global(s) && !is_fixed) {
        ir_val is_watched = emit_is_watched(d, b, at.address);
        if (site_may_be_shared(s))
            is_watched =
                ir_or(b, is_watched, IR_OP(b, TY_PRED, "setp.lt.s64", at.address, ir_imm(0)));
        condition = ir_and(b, condition, is_watched);
    }
    ir_val variable = emit_variable(d, b, s->root), stamped = emit_stamped_place(d, b, a);
    emit_detector_call(d, b, ir_and(b, condition, at.is_seen), "access",
                       IR_LIST(at.address, a->words[0], a->words[1], variable, d->w->origin,
                               a->size, ir_imm(a->manner), ir_imm(a->place), stamped));
}

static const ptx_operand *loaded_parts(const site *s, unsigned *count)
{
    const ptx_operand *result = s->instr->operands;
    *count = result->kind == OPND_VECTOR ? result->count : 1;
    return result->kind == OPND_VECTOR ? result->items : result;
}

static bool is_unused(const routine *r, const ptx_operand *part)
{
    const ssa_value *v = ssa_of(&r->ssa, part);
    return part->kind == OPND_SINK || (v && !v->use_count);
}

/* A load may have been widened over bytes that nothing uses. */
static bool has_unused_part(const routine *r, const site *s)
{
    unsigned count;
    const ptx_operand *parts = loaded_parts(s, &count);
    for (unsigned i = 0; ptx_opcode(s->instr) == OP_LD && i < count; i++)
        if (is_unused(r, &parts[i]))
            return true;
    return false;
}

uint32_t granule_bytes_of(const routine *r, const site *s)
{
    uint32_t sizes = s->align_bytes | s->width_bytes | MAX_GRANULE_BYTES;
    if (has_unused_part(r, s))
        sizes |= s->align_bytes / s->instr->name->vector;
    return sizes & -sizes;
}

static void emit_load_check(detector *d, const access *a, const ptx_operand *loaded)
{
    ir_builder b = builder_before(d->w, a->site->instr);
    use_points points = {0};
    if (!emit_use_points(d, ssa_of(&d->w->routine->ssa, loaded), &points))
        emit_check(d, &b, a->site->instr->guard, a);
    VEC_EACH (point, points)
        emit_check(d, &point->at, point->condition, a);
}

static void emit_load_checks(detector *d, const access *whole)
{
    const site *s = whole->site;
    unsigned count;
    const ptx_operand *parts = loaded_parts(s, &count);
    if (count == 1 || !has_unused_part(d->w->routine, s)) {
        emit_load_check(d, whole, s->instr->operands);
        return;
    }
    uint32_t part_bytes = s->align_bytes / count;
    for (uint32_t i = 0; i < count && i * part_bytes < s->width_bytes; i++) {
        if (is_unused(d->w->routine, &parts[i]))
            continue;
        ir_builder b = builder_before(d->w, s->instr);
        access part = *whole;
        part.address = ir_add_imm(&b, whole->address, (int64_t)i * part_bytes);
        part.size = ir_imm(MIN(part_bytes, s->width_bytes - i * part_bytes));
        emit_load_check(d, &part, &parts[i]);
    }
}

/* The lanes share out a tile's rows; or one takes it all, if they lie end to end. */
static void share_tile(ir_builder *b, access *a)
{
    const site *s = a->site;
    ir_val lane = IR_OP(b, TY_B32, "mov.u32", ptx_special_named("%laneid"));
    bool has_stride = s->extent == EXTENT_TILE;
    ir_val has_row = IR_OP(b, TY_PRED, "setp.lt.u32", lane, ir_imm(has_stride ? s->rows : 1));
    a->size = IR_OP(b, TY_B32, "selp.b32", ir_imm(s->width_bytes), ir_imm(0), has_row);
    if (!has_stride)
        return;
    ir_val elements = IR_OP(b, TY_B64, "mul.wide.u32", lane, *s->size);
    ir_val bits = IR_OP(b, TY_B64, "mul.lo.u64", elements, ir_imm(s->element_bits));
    ir_val bytes = IR_OP(b, TY_B64, "shr.u64", bits, ir_imm(3));
    a->address = IR_OP(b, TY_B64, "add.s64", a->address, bytes);
}

static uint32_t emit_manner(const detector *d, ir_builder *b, access *a)
{
    const site *s = a->site;
    uint32_t writes = s->role == ADDR_READ ? 0 : MANNER_WRITES;
    if (d->plan->strengths[s->id] == STRENGTH_STRONG)
        return writes | scope_of(s->instr);
    if (d->plan->strengths[s->id] == STRENGTH_ASYNC)
        return writes | MANNER_ASYNC;
    return writes | (emit_value(b, s, a->words) ? MANNER_FIRST_HASH : MANNER_PLAIN);
}

void emit_access_check(detector *d, const site *s)
{
    ir_builder b = builder_before(d->w, s->instr);
    access a = {s, add_place(d->w, s->instr, s), .words = {ir_imm(0), ir_imm(0)}};
    a.address = emit_sum(&b, s->address);
    a.manner = emit_manner(d, &b, &a);
    if (ptx_ops[ptx_opcode(s->instr)].width == WIDTH_TILE)
        share_tile(&b, &a);
    else
        a.size = emit_size(d->w, &b, s);
    if (ptx_opcode(s->instr) != OP_LD) {
        emit_check(d, &b, s->instr->guard, &a);
    } else if (d->plan->strengths[s->id] == STRENGTH_PLAIN) {
        emit_load_checks(d, &a);
    } else {
        b = builder_after(d->w, s->instr);
        emit_check(d, &b, s->instr->guard, &a);
    }
}
