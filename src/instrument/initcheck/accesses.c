/* Keeps the shadows of memory, and taints what is loaded from unwritten bytes.
 *
 * A store writes its shadow first. A load looks at a cached shadow, and only if that finds anything
 * does it look again, past the cache and after the load. So whoever sees a value sees its shadow.
 */
#include "instrument/initcheck/tracker.h"

#include "ir/inline.h"

enum { MAX_LANES = 8, MAX_KEY = 6 };

/* One access, as the functions of device.cu take it. */
typedef struct {
    const site *site;
    site_watch watch;
    ir_val address; /* of the shared space under WATCH_SHARED, and else generic */
    uint32_t size_bytes;
    ir_val is_active; /* a number */
} access;

static ir_val generic_of(ir_builder *b, const site *s)
{
    ir_val base = generic_address(b, s->address->items[0], SPACE_GENERIC);
    base = IR_OP(b, TY_B64, "add.s64", base, ir_imm(s->address->value));
    if (s->space == SPACE_SHARED || s->space == SPACE_CLUSTER)
        base = ir_resize(b, base, 32);
    return generic_address(b, base, s->space);
}

static ir_val shared_of(ir_builder *b, const site *s)
{
    if (s->space == SPACE_GENERIC)
        return ir_resize(b, IR_OP(b, TY_B64, "cvta.to.shared.u64", generic_of(b, s)), 32);
    ir_val base = ir_resize(b, ir_in_register(b, s->address->items[0]), 32);
    return IR_OP(b, TY_B32, "add.s32", base, ir_imm((int32_t)s->address->value));
}

static ir_val number_of(ir_builder *b, ir_val condition)
{
    if (!condition.kind)
        return ir_imm(1);
    bool is_negated = condition.negated;
    condition.negated = false;
    return IR_OP(b, TY_B32, "selp.b32", ir_imm(!is_negated), ir_imm(is_negated), condition);
}

/* Its watch is WATCH_NOTHING if it has no shadow. `s` may be NULL. */
static access access_of(tracker *t, ir_builder *b, const site *s, ir_val guard)
{
    access a = {s, s ? t->watches[s->id] : WATCH_NOTHING};
    if (a.watch) {
        a.size_bytes = s->align_bytes;
        a.address = a.watch == WATCH_SHARED ? shared_of(b, s) : generic_of(b, s);
        a.is_active = number_of(b, guard);
    }
    return a;
}

static ir_val span_field(tracker *t, ir_builder *b, const access *a, size_t offset_bytes)
{
    size_t span = sizeof(shadow_launch) + (size_t)(a->watch - WATCH_SPAN) * sizeof(shadow_span);
    return read_launch_data(t->w, b, TOOL_INITCHECK, span + offset_bytes, TY_B64);
}

/* Runs __warpsan_VERB_span, _shared or _any, with `rest` as its last arguments. */
static ir_val emit_on_shadow(tracker *t, ir_builder *b, const access *a, const char *verb,
                             const ir_val *rest, size_t rest_count)
{
    ir_val x[MAX_KEY + 2];
    size_t count = 0;
    const char *kind = "span";
    if (a->watch >= WATCH_SPAN) {
        x[count++] = span_field(t, b, a, offsetof(shadow_span, base));
        x[count++] = span_field(t, b, a, offsetof(shadow_span, size_bytes));
        x[count++] = span_field(t, b, a, offsetof(shadow_span, words));
    } else {
        kind = a->watch == WATCH_SHARED ? "shared" : "any";
        x[count++] = a->watch == WATCH_SHARED ? t->shared_start : t->view;
    }
    x[count++] = a->address;
    x[count++] = ir_imm(a->size_bytes);
    x[count++] = a->is_active;
    for (size_t i = 0; i < rest_count; i++)
        x[count++] = rest[i];
    const ptx_function *f = runtime_function(t->w, ir_name(b, "__warpsan_%s_%s", verb, kind));
    if (a->watch != WATCH_ANY)
        return ir_inline(b, f, x, count);
    ir_val result = f->results.count ? ir_register(b, TY_B32) : IR_NONE;
    ir_call(b, f, &result, f->results.count, x, count);
    return result;
}

/* Another thread may be waiting for it, or it for another. Older code does so past the cache. */
static bool is_strong(const ptx_instr *instr)
{
    static const char *const modifiers[] = {"volatile", "relaxed", "acquire", "release",
                                            "mmio",     "cg",      "cv",      "wt"};
    ptx_op op = ptx_opcode(instr);
    for (size_t i = 0; op != OP_CP_ASYNC && i < COUNT_OF(modifiers); i++)
        if (ptx_has(instr, modifiers[i]))
            return true;
    return op == OP_ATOM || op == OP_RED || op == OP_ST_ASYNC || op == OP_RED_ASYNC;
}

static ir_val read_mask(tracker *t, ir_builder *b, const access *a, shadow_reading how)
{
    return emit_on_shadow(t, b, a, "read", IR_LIST(ir_imm(how)));
}

static void write_mask(tracker *t, ir_builder *b, const access *a, ir_val mask)
{
    if (a->watch != WATCH_SHARED && !t->spoils_global)
        mask = ir_imm(0);
    if (a->watch)
        emit_on_shadow(t, b, a, "write", IR_LIST(mask, ir_imm(is_strong(t->instr))));
}

static ir_val is_nonzero(ir_builder *b, ir_val x)
{
    return is_tainted(b, (taint){x});
}

/* ---- Loads ---- */

static ir_val source_in_shared(tracker *t, ir_builder *b, const access *a)
{
    const root *r = a->site->root;
    uint64_t source = (uint64_t)HOME_SHARED << SOURCE_HOME_SHIFT;
    ir_val offset = a->address;
    if (r && r->kind == ROOT_VARIABLE && r->symbol->space == SPACE_SHARED) {
        source |= (uint64_t)(name_object(t->w, r) >> BOUNDS_TAG_SHIFT) << SOURCE_NUMBER_SHIFT |
                  r->size_bytes << SOURCE_SHARED_SIZE_SHIFT;
        offset =
            IR_OP(b, TY_B32, "sub.s32", offset, IR_OP(b, TY_B32, "mov.u32", ir_symbol(r->symbol)));
    }
    offset = IR_OP(b, TY_B32, "and.b32", offset, ir_imm((1 << SOURCE_SHARED_SIZE_SHIFT) - 1));
    return ir_add_imm(b, ir_resize(b, offset, 64), (int64_t)source);
}

static ir_val emit_source(tracker *t, ir_builder *b, const access *a, unsigned size_bytes)
{
    ir_val source;
    if (a->watch == WATCH_SHARED) {
        source = source_in_shared(t, b, a);
    } else if (a->watch == WATCH_ANY) {
        source = ir_register(b, TY_B64);
        ir_call(b, runtime_function(t->w, "__warpsan_source_of"), &source, 1,
                IR_LIST(t->view, a->address));
    } else {
        source = span_field(t, b, a, offsetof(shadow_span, base));
        source = IR_OP(b, TY_B64, "sub.s64", a->address, source);
        source =
            IR_OP(b, TY_B64, "add.s64", source, span_field(t, b, a, offsetof(shadow_span, source)));
    }
    return ir_add_imm(b, source, (int64_t)__builtin_ctz(size_bytes) << SOURCE_SIZE_SHIFT);
}

static void raise_alarm(tracker *t, ir_builder *cold, const access *a)
{
    if (a->watch != WATCH_SHARED || !t->w->extra_parameter)
        return;
    ir_val word =
        read_launch_data(t->w, cold, TOOL_INITCHECK, offsetof(shadow_launch, alarm), TY_B64);
    ir_val is_wanted = is_nonzero(cold, word);
    IR_EMIT_IF(cold, is_wanted, "st.global.u32", ir_address(cold, word, 0), ir_imm(1));
}

/* What follows is out of line, and runs only if some byte is unwritten. */
static ir_builder look_again(tracker *t, ir_builder *b, const access *a, ir_val cached,
                             ir_val *mask, ir_val *resume)
{
    ir_builder cold = leave_line(t->w, b, is_nonzero(b, cached), resume);
    *mask = read_mask(t, &cold, a, is_strong(t->instr) ? READ_ORDERED : READ_FRESH);
    ir_branch(&cold, ir_not(is_nonzero(&cold, *mask)), *resume);
    raise_alarm(t, &cold, a);
    return cold;
}

/* A register may be wider than what is loaded into it. */
static void taint_lane(tracker *t, ir_builder *cold, ir_val mask, ir_val bits)
{
    ptx_type type = t->instr->name->types[0];
    unsigned loaded = MIN(ptx_type_bits(type), ir_bits(bits));
    ir_val spread = INLINE(t, cold, "__warpsan_spread_mask", mask);
    const char *extract = ptx_type_classify(type) == CLASS_SIGNED ? "bfe.s64" : "bfe.u64";
    spread = IR_OP(cold, TY_B64, extract, spread, ir_imm(0), ir_imm(loaded));
    ir_move(cold, IR_NONE, bits, ir_resize(cold, spread, ir_bits(bits)));
}

static void follow_load(tracker *t, const site *s)
{
    ptx_operand *results = t->instr->operands;
    ptx_operand *first = results->count ? results->items : results;
    unsigned lanes = MAX(results->count, 1U), lane_bytes = s->align_bytes / lanes;
    ir_builder b = builder_at(t), after = builder_after(t->w, t->instr);
    access a = access_of(t, &b, s, t->instr->guard);
    ir_val cached = read_mask(t, &b, &a, READ_CACHED), mask, resume;
    taint loaded[MAX_LANES] = {0};
    for (unsigned i = 0; i < lanes; i++)
        loaded[i] = has_taint(t, &first[i]) ? new_taint(&b, ir_bits(first[i])) : (taint){0};
    ir_builder cold = look_again(t, &after, &a, cached, &mask, &resume);
    ir_val source = emit_source(t, &cold, &a, lane_bytes);
    for (unsigned i = 0; i < lanes; i++) {
        if (!loaded[i].bits.kind)
            continue;
        unsigned at = i * lane_bytes;
        taint_lane(t, &cold, IR_OP(&cold, TY_B32, "shr.u32", mask, ir_imm(at)), loaded[i].bits);
        ir_move(&cold, IR_NONE, loaded[i].source, ir_add_imm(&cold, source, at));
        loaded[i].places = ir_imm(current_place(t));
        set_taint(t, &after, &first[i], loaded[i]);
    }
    ir_branch(&cold, IR_NONE, resume);
}

static bool loads_taints(const tracker *t, const site *s)
{
    ptx_operand *results = t->instr->operands;
    if (!s || !t->watches[s->id] || s->rounding || s->extent != EXTENT_FIXED ||
        MAX(results->count, 1U) != t->instr->name->vector)
        return false;
    EACH_PART (x, results)
        if (has_taint(t, x))
            return true;
    return false;
}

/* ---- Stores ---- */

/* What was computed from unwritten bytes is reported, and what is a copy of them stays unwritten.
 * Returns the mask with the lane's bytes added. */
static ir_val store_lane(tracker *t, ir_builder *b, taint value, unsigned lane, ir_val mask)
{
    unsigned bits = ptx_type_bits(t->instr->name->types[0]);
    ir_val added = IR_OP(b, TY_B32, "mov.b32", mask), resume;
    ir_builder cold =
        leave_line(t->w, b, ir_and(b, t->instr->guard, is_tainted(b, value)), &resume);
    ir_val stored =
        IR_OP(&cold, TY_B64, "bfe.u64", ir_resize(&cold, value.bits, 64), ir_imm(0), ir_imm(bits));
    ir_val is_computed = IR_OP(&cold, TY_PRED, "setp.gt.u32", value.places, ir_imm(PLACE_MASK));
    ir_val own = INLINE(t, &cold, "__warpsan_gather_mask", stored);
    own = IR_OP(&cold, TY_B32, "shl.b32", own, ir_imm(lane * bits / 8));
    IR_EMIT_IF(&cold, ir_not(is_computed), "or.b32", added, added, own);
    ir_branch(&cold, ir_not(ir_and(&cold, is_computed, is_nonzero(&cold, stored))), resume);
    emit_report(t, &cold, value);
    ir_branch(&cold, IR_NONE, resume);
    return added;
}

static void follow_store(tracker *t, const site *s)
{
    ir_builder b = builder_at(t);
    ir_val mask = ir_imm(0);
    ptx_operand *values = &t->instr->operands[1];
    unsigned lane = 0;
    EACH_PART (x, values) {
        taint value = taint_of(t, x);
        if (value.bits.kind && MAX(values->count, 1U) == t->instr->name->vector)
            mask = store_lane(t, &b, value, lane, mask);
        lane++;
    }
    access a = access_of(t, &b, s, t->instr->guard);
    write_mask(t, &b, &a, mask);
}

/* Whether the atomic uses its word if any byte is unwritten; else, only if all are. */
static bool needs_all_bytes(const site *s)
{
    ptx_type type = s->instr->name->types[0];
    return !ptx_has(s->instr, "cas") && !s->rounding && s->instr->name->vector == 1 &&
           type != TY_F16X2 && type != TY_BF16X2;
}

static void follow_atomic(tracker *t, const site *s)
{
    ir_builder b = builder_at(t);
    access a = access_of(t, &b, s, t->instr->guard);
    ir_val mask, resume, cached = read_mask(t, &b, &a, READ_CACHED);
    ir_builder cold = look_again(t, &b, &a, cached, &mask, &resume);
    write_mask(t, &cold, &a, ir_imm(0));
    if (!ptx_has(t->instr, "exch") && !ptx_has(t->instr, "and") && !ptx_has(t->instr, "or")) {
        ir_val all = ir_imm((INT64_C(1) << a.size_bytes) - 1);
        if (!needs_all_bytes(s))
            ir_branch(&cold, IR_OP(&cold, TY_PRED, "setp.ne.b32", mask, all), resume);
        ir_val source = emit_source(t, &cold, &a, a.size_bytes);
        emit_report(t, &cold, (taint){.source = source, .places = ir_imm(current_place(t))});
    }
    ir_branch(&cold, IR_NONE, resume);
}

/* ---- Copies and matrices ---- */

/* The bytes past the source's size are set to zero. */
static void follow_copy(tracker *t, const site *to, const site *from)
{
    ir_builder b = builder_at(t);
    access target = access_of(t, &b, to, t->instr->guard);
    access source = access_of(t, &b, from, t->instr->guard);
    ir_val mask = ir_imm(0);
    if (source.watch) {
        ir_val size = emit_size(t->w, &b, from);
        mask = read_mask(t, &b, &source, READ_FRESH);
        mask = IR_OP(&b, TY_B32, "bfe.u32", mask, ir_imm(0), size);
    }
    write_mask(t, &b, &target, mask);
}

static void follow_matrix_rows(tracker *t, const site *s)
{
    ir_builder b = builder_at(t);
    ir_val size = IR_OP(&b, TY_B32, "mov.b32", emit_size(t->w, &b, s));
    access a = access_of(t, &b, s, ir_and(&b, t->instr->guard, is_nonzero(&b, size)));
    write_mask(t, &b, &a, ir_imm(0));
}

/* `from` is the site that it copies; or NULL. */
static void follow_block(tracker *t, const site *s, const site *from)
{
    ir_builder b = builder_at(t);
    bool is_tile = s->extent == EXTENT_TILE;
    ir_val pitch = ir_imm(0), to = generic_of(&b, s);
    ir_val size = is_tile ? ir_imm(s->width_bytes) : emit_size(t->w, &b, s);
    if (is_tile) {
        pitch = IR_OP(&b, TY_B32, "mov.u32", *s->size);
        pitch = IR_OP(&b, TY_B64, "mul.wide.u32", pitch, ir_imm(s->element_bits / 8));
    }
    ir_val rows = number_of(&b, t->instr->guard);
    rows = IR_OP(&b, TY_B32, "mul.lo.u32", rows, ir_imm(is_tile ? s->rows : 1));
    bool keeps_unwritten = t->spoils_global || site_reach(s) == REACHES_SHARED;
    ir_val source =
        from && t->watches[from->id] && keeps_unwritten ? generic_of(&b, from) : ir_imm(0);
    ir_call(&b, runtime_function(t->w, "__warpsan_write_rows"), NULL, 0,
            IR_LIST(t->view, to, source, size, rows, pitch));
}

static const site *site_in_role(const tracker *t, const site *first, unsigned operand)
{
    const site_list *all = &t->w->routine->sites;
    for (const site *s = first; s < all->at + all->count && s->instr == t->instr; s++)
        if (s->address == &t->instr->operands[operand])
            return s;
    return NULL;
}

/* Any write but a store. */
static void follow_write(tracker *t, const site *first, const site *s)
{
    ptx_op op = ptx_opcode(t->instr);
    ir_builder b = builder_at(t);
    if (op == OP_ATOM || op == OP_RED) {
        follow_atomic(t, s);
    } else if (op == OP_CP_ASYNC) {
        follow_copy(t, s, site_in_role(t, first, 1));
    } else if (s->extent == EXTENT_ROWS) {
        follow_matrix_rows(t, s);
    } else if (s->extent != EXTENT_FIXED || s->width_bytes != s->align_bytes) {
        follow_block(t, s, op == OP_CP_BULK ? site_in_role(t, first, 1) : NULL);
    } else {
        access a = access_of(t, &b, s, t->instr->guard);
        write_mask(t, &b, &a, ir_imm(0));
    }
}

void follow_access(tracker *t, flow how)
{
    const site *first = t->flow->sites[t->instr->index];
    if (how.kind == FLOW_STORES) {
        follow_store(t, first && site_writes_are_known(first) ? first : NULL);
        return;
    }
    if (how.kind == FLOW_LOADS && loads_taints(t, first)) {
        follow_load(t, first);
        return;
    }
    const site *s = first ? site_in_role(t, first, ptx_opcode(t->instr) == OP_ATOM) : NULL;
    if (s && t->watches[s->id] && site_writes(s) && site_writes_are_known(s))
        follow_write(t, first, s);
    clear_results(t);
}
