/* The quick tests. One may fail for a valid access, but never passes for a faulty one. */
#include "sass/patch/patcher.h"

enum { MAX_LIMIT_RULES = 192 };

/* In a cluster, these bits of a shared address tell whose memory it is. */
#define RANK_BITS (UINT32_C(0xf) << 24)

typedef struct {
    patcher *p;
    hook hook;
    const check *check;
    predicate guard;                           /* under which a comparison counts */
    const sass_operand *reads, *uniform_guard; /* further conditions; or NULL */
    predicate fails;
    bool has_begun; /* `fails` holds something */
    label failure;
} tester;

static bool find_rule(const patcher *p, limit_rule wanted, uint32_t *index)
{
    const patch_parameter *parameter = &p->out->parameter;
    for (*index = 0; *index < parameter->rules.count; ++*index)
        if (!memcmp(&parameter->rules.at[*index], &wanted, sizeof wanted))
            return true;
    return false;
}

static bool has_room_for(const patcher *p, limit_rule rule)
{
    uint32_t index;
    return p->out->parameter.rules.count < MAX_LIMIT_RULES || find_rule(p, rule, &index);
}

static source limit_by_rule(patcher *p, limit_rule rule, size_t field_offset)
{
    patch_parameter *parameter = &p->out->parameter;
    uint32_t index;
    if (!find_rule(p, rule, &index))
        VEC_PUSH(p->mem, parameter->rules, rule);
    return in_parameter(p, patch_limits_offset(parameter, index) + field_offset);
}

#define LIMIT(p, rule, field) limit_by_rule(p, rule, offsetof(address_limits, field))

/* ---- Adding to `fails` ---- */

static void fail_if(tester *t, comparison c)
{
    c.result = t->fails;
    c.how = t->has_begun ? JOIN_OR : JOIN_AND;
    c.other = t->has_begun ? t->fails : t->guard;
    asm_emit_if(t->p->a, t->has_begun ? t->guard : PT, encode_compare(c));
    t->has_begun = true;
}

static void fail_if_narrow(tester *t, gpr left, ptx_comparison order, source right)
{
    fail_if(t, (comparison){.left = left, .order = order, .right = right, .is_signed = true});
}

static comparison emit_lower_half(patcher *p, predicate to, gpr pair, ptx_comparison order,
                                  source right)
{
    comparison c = {.result = to, .left = pair, .order = order, .right = right, .other = PT};
    asm_emit(p->a, encode_compare(c));
    return (comparison){.left = pair + 1,
                        .order = order,
                        .right = upper_half(right),
                        .is_signed = true,
                        .is_upper = true,
                        .lower = to};
}

static void leave_if_failed(tester *t)
{
    if (t->reads)
        asm_emit(t->p->a,
                 encode_logic(t->fails, t->fails, predicate_of(t->reads), PT, TABLE_A & TABLE_B));
    if (t->uniform_guard)
        asm_emit_if(t->p->a, t->fails,
                    encode_from_uniform_predicate(t->fails, predicate_of(t->uniform_guard)));
    asm_branch_if_any(t->p->a, t->fails, t->fails, t->failure);
    t->has_begun = false;
}

/* With one predicate it takes two branches. */
static void fail_if_outside(tester *t, gpr lowest, source first, gpr highest, source last)
{
    bool has_spare = t->hook.predicate_count > 1;
    comparison below = emit_lower_half(t->p, t->fails, lowest, CMP_LT, first);
    if (!has_spare) {
        fail_if(t, below);
        leave_if_failed(t);
    }
    comparison above = emit_lower_half(t->p, t->hook.predicates[has_spare], highest, CMP_GT, last);
    if (has_spare)
        fail_if(t, below);
    fail_if(t, above);
}

void emit_outside(patcher *p, const hook *h, gpr pair, shadow_registers of, predicate guard)
{
    tester t = {.p = p, .hook = *h, .guard = guard, .fails = h->predicates[0]};
    fail_if_outside(&t, pair, in_register(of.limits + SHADOW_LO), pair,
                    in_register(of.limits + SHADOW_LAST));
}

static void fail_if_misaligned(tester *t, gpr base)
{
    if (t->check->align_bytes == 1)
        return;
    if (!t->has_begun && t->guard != PT)
        fail_if_narrow(t, RZ, CMP_NE, immediate(0));
    asm_emit_if(t->p->a, t->guard,
                encode_test_bits(t->fails, base, immediate(t->check->align_bytes - 1),
                                 t->has_begun ? t->fails : NEVER));
    t->has_begun = true;
}

/* ---- Addresses ---- */

/* The bytes from base + from up to base + to + size are accessed. */
typedef struct {
    gpr base;
    int32_t from, to;
    gpr size;
} extent;

/* An offset that would spoil the test of alignment goes into the base. */
static extent emit_extent(tester *t, bool is_wide)
{
    const check *c = t->check;
    int32_t folded = c->address.offset % (int32_t)c->site->align_bytes ? c->address.offset : 0;
    folded = c->align_bytes > 1 && c->last_at == c->at ? folded : 0;
    extent e = {emit_sum(t->p, &t->hook, &c->address, folded, is_wide), c->from - folded,
                c->to - folded, RZ};
    if (has_varying_size(c)) {
        e.size = hook_take(t->p, &t->hook, 1);
        gpr spare = c->site->extent == EXTENT_MATRIX ? hook_take(t->p, &t->hook, 2) : RZ;
        if (sass_is_real(size_register(t->p, c)))
            asm_emit(t->p->a, encode_move(e.size, in_uniform(size_register(t->p, c).number)));
        emit_varying_size(t->p, c, e.base, e.size, spare);
    }
    return e;
}

static gpr emit_moved(tester *t, gpr pair, int32_t distance)
{
    if (!distance)
        return pair;
    gpr moved = hook_take(t->p, &t->hook, 2);
    emit_add_wide(t->p, moved, pair, immediate(distance), t->fails);
    return moved;
}

/* For limits that were made for accesses of `limit_bytes` without an offset. */
static void test_against(tester *t, extent e, source first, source last, int32_t limit_bytes)
{
    gpr lowest = emit_moved(t, e.base, e.from), highest = lowest;
    if (e.size != RZ) {
        highest = hook_take(t->p, &t->hook, 2);
        asm_emit(t->p->a, encode_multiply_wide(highest, e.size, immediate(1), e.base));
        emit_add_wide(t->p, highest, highest, immediate(e.to - limit_bytes), t->fails);
    } else if (e.to - limit_bytes != e.from) {
        highest = emit_moved(t, e.base, e.to - limit_bytes);
    }
    fail_if_outside(t, lowest, first, highest, last);
}

static void test_argument(tester *t, extent e)
{
    limit_rule rule = {t->check->holder.index, e.from, e.to};
    if (e.size == RZ && has_room_for(t->p, rule)) {
        source first = LIMIT(t->p, rule, first);
        fail_if_outside(t, e.base, first, e.base, LIMIT(t->p, rule, last));
        return;
    }
    rule = (limit_rule){rule.object, 0, e.to - e.from};
    source first = LIMIT(t->p, rule, first);
    test_against(t, e, first, LIMIT(t->p, rule, last), rule.to);
}

static void test_variable(tester *t, extent e)
{
    const holder *v = &t->check->holder;
    int64_t start = -(int32_t)v->span.offset_bytes;
    gpr distance = hook_take(t->p, &t->hook, 2);
    source variable = emit_variable_address(t->p, PT, v, distance);
    emit_add_wide(t->p, distance, e.base, minus(variable), t->fails);
    if (e.size == RZ) {
        fail_if_outside(t, distance, immediate(start - e.from), distance,
                        immediate(start + v->span.size_bytes - e.to));
        return;
    }
    e.base = distance;
    test_against(t, e, immediate(start), immediate(start + v->span.size_bytes), 0);
}

static void test_shadow(tester *t, extent e)
{
    gpr limits = read_shadow(t->p, &t->hook, t->check->holder.index).limits;
    test_against(t, e, in_register(limits + SHADOW_LO), in_register(limits + SHADOW_LAST),
                 t->p->typical_bytes);
}

source own_shared_bits(const patcher *p)
{
    return immediate(p->has_clusters ? ~RANK_BITS : UINT32_MAX);
}

static void test_shared(tester *t, extent e)
{
    patcher *p = t->p;
    limit_rule rule = {SHARED_LIMITS, e.from, e.to};
    gpr lowest = e.base;
    if (p->has_clusters || !has_room_for(p, rule)) {
        lowest = e.base != gpr_of(t->check->address.reg) ? e.base : hook_take(p, &t->hook, 1);
        asm_emit(p->a, encode_add(lowest, e.base, immediate(e.from), PT));
        asm_emit(p->a, encode_and(lowest, lowest, own_shared_bits(p)));
        rule = (limit_rule){SHARED_LIMITS, 0, e.to - e.from};
    }
    gpr highest = e.size == RZ ? lowest : e.size;
    if (e.size != RZ)
        asm_emit(p->a, encode_add(highest, lowest, in_register(e.size), PT));
    fail_if_narrow(t, lowest, CMP_LT, LIMIT(p, rule, first));
    fail_if(t, (comparison){.left = highest,
                            .order = CMP_GT,
                            .right = LIMIT(p, rule, last),
                            .is_signed = e.size == RZ});
    if (t->check->site->extent == EXTENT_BOX) /* a misfit map, whose copies are watched */
        fail_if_narrow(t, RZ, CMP_NE, IN_BOUNDS(p, t->check->holder.index, info));
}

static void test_stack(tester *t, extent e)
{
    assembler *a = t->p->a;
    gpr at = hook_take(t->p, &t->hook, 1);
    asm_emit(a, encode_add(at, e.base, immediate(e.from), PT));
    if (t->check->site->space == SPACE_GENERIC)
        asm_emit(a, encode_add(at, at, minus(local_window(t->p)), PT));
    fail_if_narrow(t, at, CMP_LT, in_register(STACK_POINTER));
    asm_emit(a, encode_add(at, at, immediate(e.to - e.from + (int32_t)slots_bytes(t->p)), PT));
    fail_if(t, (comparison){.left = at, .order = CMP_GT, .right = stack_top(t->p)});
}

static void test_bank(tester *t, extent e)
{
    cubin_span span = t->check->holder.span;
    fail_if_narrow(t, e.base, CMP_LT, immediate((int64_t)span.offset_bytes - e.from));
    fail_if_narrow(t, e.base, CMP_GT,
                   immediate((int64_t)span.offset_bytes + span.size_bytes - e.to));
}

void emit_test(patcher *p, const check *c)
{
    static void (*const tests[])(tester *, extent) = {
        [HELD_ARGUMENT] = test_argument, [HELD_VARIABLE] = test_variable,
        [HELD_SHADOW] = test_shadow,     [HELD_SHARED] = test_shared,
        [HELD_STACK] = test_stack,       [HELD_BANK] = test_bank};
    const sass_instr *instr = &p->code->instrs[c->at];
    bool is_wide = c->holder.kind < HELD_SHARED;
    tester t = {.p = p,
                .hook = hook_open(p, c->at, &c->address, NULL),
                .check = c,
                .guard = instr->guard.reg.file == FILE_P ? predicate_of(&instr->guard) : PT,
                .reads = copy_condition(p, c),
                .failure = asm_new_label(p->a)};
    if (instr->guard.reg.file == FILE_UP && sass_is_guarded(instr))
        t.uniform_guard = &instr->guard;
    asm_pause(p->a, 0, sass_get(instr->word, SASS_WAIT_MASK));
    hook_want_predicates(p, &t.hook, 1, is_wide ? 2 : 1);
    t.fails = t.hook.predicates[0];
    t.hook.takes_just_one =
        c->holder.kind == HELD_SHARED && !has_varying_size(c) && !t.hook.borrowed_predicates;
    extent e = emit_extent(&t, is_wide);
    if (c->needs & NEEDS_BOUNDS)
        tests[c->holder.kind](&t, e);
    fail_if_misaligned(&t, e.base);
    leave_if_failed(&t);
    hook_close(p, &t.hook);
    VEC_PUSH(p->mem, p->failed_tests, (failed_test){t.hook, t.failure});
}
