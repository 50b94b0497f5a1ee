/* Chooses the accesses that a scheme covers, and puts a test and a branch to its alarm before each.
 */
#include "scheme/emit/emitter.h"

static bool is_global(ptx_space space)
{
    return space == SPACE_GENERIC || space == SPACE_GLOBAL;
}

bool checks_variable(const scheme_plan *plan, const root *r)
{
    ptx_space space = variable_space(r->symbol);
    if (!plan->has_roots || (space != SPACE_SHARED && space != SPACE_LOCAL))
        return false;
    return r->size_bytes ? plan->checks->checks_variables : plan->checks->checks_dynamic_shared;
}

/* A place in a variable that no run can change. */
static bool is_constant(const emitter *e, const site *s)
{
    const ptx_operand *base = &s->address->items[0];
    int64_t offset = s->address->value + (base->kind == OPND_SYMBOL ? base->value : 0);
    return s->root && s->root->kind == ROOT_VARIABLE && s->extent == EXTENT_FIXED &&
           (base->kind == OPND_SYMBOL || frame_at(&e->routine->ssa, base)) &&
           span_fits(offset, s->width_bytes, s->root->size_bytes);
}

static bool may_be_on_chip(const emitter *e, const site *s)
{
    bool is_merged = s->root && (s->root->kind == ROOT_MERGE || s->root->kind == ROOT_ALLOCA);
    return s->space != SPACE_GLOBAL &&
           (e->plan->has_tags ||
            (is_merged && e->plan->has_roots && scheme_defines(e, "__scheme_describe_variable")));
}

static bool is_covered(const emitter *e, const site *s)
{
    const root *r = s->root;
    if (s->extent >= EXTENT_BOX)
        return false;
    if (r && (r->symbol || r->kind == ROOT_PEER))
        return r->symbol && checks_variable(e->plan, r);
    return is_global(s->space) ||
           ((s->space == SPACE_SHARED || s->space == SPACE_LOCAL) && r && may_be_on_chip(e, s));
}

static void note_missed(const emitter *e, const site *s)
{
    ptx_space space = s->root && s->root->symbol ? variable_space(s->root->symbol) : s->space;
    e->plan->coverage->missed_spaces |= 1U << (space == SPACE_CLUSTER ? SPACE_SHARED : space);
}

void select_accesses(emitter *e)
{
    VEC_EACH (s, e->routine->sites) {
        if (s->address && is_constant(e, s))
            continue;
        bool covered = s->address && is_covered(e, s), is_named = s->root && s->root->symbol;
        bool may_be_hidden = s->space == SPACE_GENERIC && !(s->root && root_is_fixed(s->root));
        if (!covered || (may_be_hidden && e->plan->hides_variables))
            note_missed(e, s);
        if (!covered)
            continue;
        VEC_PUSH(e->w->mem, e->checks,
                 (scheme_check){s, s->instr, &s->address->items[0], s->address->value});
        if (e->plan->has_roots && s->root && !is_named) {
            demand_anchor(e, s->root);
            e->anchors[s->root->id].is_followed = true;
        }
    }
}

/* The code names the variable, so its bounds are constants, and no metadata is read. */
static void check_variable(emitter *e, ir_builder *b, const site *s, ir_val address, ir_val size,
                           uint32_t place)
{
    const root *r = s->root;
    const scheme_checks *checks = e->plan->checks;
    const stack_slot *moved = stack_slot_of(e, r);
    ptx_space home = variable_space(r->symbol);
    ir_val own = moved ? moved->local : IR_OP(b, TY_B64, "mov.u64", ir_symbol(r->symbol));
    own = ir_add_imm(b, own, moved ? 0 : (int64_t)r->offset_bytes);
    ir_val start = s->space == SPACE_GENERIC ? generic_address(b, own, home) : own;
    ir_val declared = moved ? ir_imm((int64_t)moved->size_bytes) : size_of_fixed_root(b, r);
    ir_val allowed = declared.kind == OPND_INT && !checks->checks_padding
                         ? ir_imm((int64_t)checks->slot_bytes(declared.value))
                         : declared;

    unsigned bits = ir_bits(address);
    ptx_type type = bits == 32 ? TY_B32 : TY_B64;
    start = ir_resize(b, start, bits);
    ir_val offset = IR_OP(b, type, ir_name(b, "sub.s%u", bits), address, start);
    allowed = ir_resize(b, allowed, bits);
    size = ir_resize(b, size, bits);
    ir_val last = IR_OP(b, type, ir_name(b, "sub.s%u", bits), allowed, size);
    ir_val suspect = IR_OP(b, TY_PRED, ir_name(b, "setp.lt.s%u", bits), last, ir_imm(0));
    suspect = IR_OP(b, TY_PRED, ir_name(b, "setp.gt.or.u%u", bits), offset, last, suspect);

    ir_val resume;
    ir_builder cold = leave_line(e->w, b, suspect, &resume);
    ir_val lo = generic_address(&cold, own, home);
    offset = bits == 32 ? IR_OP(&cold, TY_B64, "cvt.s64.s32", offset) : offset;
    ir_val reached = IR_OP(&cold, TY_B64, "add.s64", lo, offset);
    ir_call(&cold, runtime_function(e->w, "__scheme_alarm_variable"), NULL, 0,
            IR_LIST(reached, lo, declared, size, ir_imm(name_object(e->w, r)), ir_imm(place),
                    e->w->origin));
    ir_emit(&cold, IR_NONE, "exit", NULL, 0);
}

static ir_val emit_suspects(const emitter *e, ir_builder *b, const site *s, anchor from,
                            ir_val address, ir_val size, ir_val poison)
{
    ir_val answer = EMIT_INLINE(e, b, "__scheme_suspects", from.pointer, from.meta, address, size,
                                poison, ir_imm(may_be_on_chip(e, s)), e->w->frame);
    return IR_OP(b, TY_PRED, "setp.ne.b32", answer, ir_imm(0));
}

static anchor anchor_for(emitter *e, ir_builder *b, const site *s, ir_val pointer)
{
    if (e->state.kind)
        return (anchor){pointer, e->state};
    return e->plan->has_roots && s->root ? anchor_of(e, s->root) : emit_description(e, b, pointer);
}

/* The papers know only accesses that are aligned to their size. Any other is tested at its ends. */
static void check_pointer(emitter *e, ir_builder *b, const site *s, ir_val pointer, ir_val address,
                          ir_val size, ir_val poison, uint32_t place)
{
    anchor from = anchor_for(e, b, s, pointer);
    bool is_plain = size.kind == OPND_INT && size.value <= s->align_bytes;
    address = generic_address(b, address, s->space);
    poison = poison.kind ? IR_OP(b, TY_B32, "selp.b32", ir_imm(1), ir_imm(0), poison) : ir_imm(0);
    ir_val suspect = emit_suspects(e, b, s, from, address, is_plain ? size : ir_imm(1), poison);
    if (!is_plain) {
        ir_val end = IR_OP(b, TY_B64, "add.s64", address, ir_resize(b, size, 64));
        ir_val last = ir_add_imm(b, end, -1);
        suspect = ir_or(b, suspect, emit_suspects(e, b, s, from, last, ir_imm(1), poison));
    }
    ir_val resume;
    ir_builder cold = leave_line(e->w, b, suspect, &resume);
    /* The alarm returns only for an access that is valid after all. */
    ir_call(
        &cold, runtime_function(e->w, "__scheme_alarm"), NULL, 0,
        IR_LIST(from.pointer, from.meta, address, size, ir_imm(place), e->w->origin, e->w->frame));
    ir_branch(&cold, IR_NONE, resume);
}

void emit_check(emitter *e, ir_builder *b, const site *s, ir_val address, ir_val poison)
{
    uint32_t place = add_place(e->w, s->instr, s);
    ir_val size = emit_size(e->w, b, s), done = ir_label(b);
    if (size.kind == OPND_INT && !size.value)
        return;
    if (size.kind != OPND_INT)
        ir_branch(b, IR_OP(b, TY_PRED, "setp.eq.b32", size, ir_imm(0)), done);
    bool is_named = s->root && s->root->symbol;
    bool may_have_tag =
        is_named ? s->space == SPACE_GENERIC && e->plan->has_tags : has_tags(e, s->space);
    ir_val untagged = may_have_tag ? emit_untagged(e, b, address) : address;
    if (is_named)
        check_variable(e, b, s, untagged, size, place);
    else
        check_pointer(e, b, s, address, untagged, size, poison, place);
    ir_place(b, done);
}

void emit_checks(emitter *e)
{
    VEC_EACH (c, e->checks) {
        if (!c->before)
            continue;
        ir_builder b = builder_before(e->w, c->before);
        ir_val done = ir_label(&b);
        if (c->site->instr->guard.kind)
            ir_branch(&b, ir_not(c->site->instr->guard), done);
        ir_val base = ir_in_register(&b, *c->base);
        emit_check(e, &b, c->site, ir_add_imm(&b, base, c->offset_bytes),
                   is_global(c->site->space) ? poison_of(e, c->base) : IR_NONE);
        ir_place(&b, done);
        e->plan->coverage->kept_checks++;
    }
}
