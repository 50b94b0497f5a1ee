/* Random loops. Many never end, or only after wrapping around; the reference's fuel stops those. */
#include "soundness/writer.h"

/* for (variable = start; variable `relation` limit; variable = variable `op` step) */
typedef struct {
    unsigned bits;
    operand variable, limit, step;
    const char *relation, *op;
    unsigned copies; /* of the body */
} loop_shape;

/* What else changes in each iteration. */
typedef struct {
    pointer walker, partner;
    operand walker_step; /* NULL if the two swap instead */
    operand counter, counter_step;
    operand ceiling, leader; /* what a counter that wanders closes in on, and what it copies */
} companions;

static operand variable_from(writer *w, unsigned bits, operand start)
{
    operand variable = new_register(w, bits);
    put(w, "mov.b%u %s, %s;", bits, variable, start);
    return variable;
}

static operand some_start(writer *w, unsigned bits)
{
    return one_in(w->dice, 2) ? some_number(w, bits) : is_wild(w) ? some_limit(w, bits) : "0";
}

static companions choose_companions(writer *w)
{
    companions c;
    pointer first = some_pointer(w);
    c.walker = one_in(w->dice, 2) ? index_pointer(w, first) : copy_pointer(w, first);
    c.partner = copy_pointer(w, some_pointer_like(w, first));
    operand bytes = literal(w, w->element_bytes);
    if (one_in(w->dice, 6))
        c.walker_step = NULL;
    else if (one_in(w->dice, 3))
        c.walker_step = compute(w, "mul.lo.s", first.bits, some_limit(w, first.bits), bytes);
    else
        c.walker_step = is_wild(w) ? some_constant(w, first.bits) : bytes;
    c.counter = variable_from(w, 32, some_start(w, 32));
    c.counter_step = some_limit(w, 32);
    c.ceiling = variable_from(w, 32, some_limit(w, 32));
    c.leader = variable_from(w, 32, some_start(w, 32));
    return c;
}

static void assign_if(writer *w, operand variable, operand value, operand condition)
{
    operand skip = one_in(w->dice, 2) ? new_name(w, "SKIP") : NULL;
    if (skip)
        put(w, "@!%s bra %s;\nmov.b32 %s, %s;\n%s:", condition, skip, variable, value, skip);
    else
        put(w, "selp.b32 %s, %s, %s, %s;", variable, value, variable, condition);
}

static void bisect(writer *w, const companions *c)
{
    operand middle = compute(w, "shr.s", 32, compute(w, "add.s", 32, c->counter, c->ceiling), "1");
    operand above = compute(w, "add.s", 32, middle, literal(w, roll(w->dice, 3)));
    operand goes_up = new_condition(w);
    assign_if(w, c->counter, above, goes_up);
    put(w, "@!%s mov.b32 %s, %s;", goes_up, c->ceiling, middle);
}

/* Counters that are no induction variables: a tally, the place of a maximum, a ring, a search. */
static void wander(writer *w, const companions *c)
{
    static const char *const relations[] = {"eq", "ge", "gt", "lt"};
    operand stepped = compute(w, "add.s", 32, c->counter, literal(w, (int)roll(w->dice, 5) - 1));
    unsigned kind = roll(w->dice, 5);
    if (kind < 2) {
        assign_if(w, c->counter, kind ? stepped : c->leader, new_condition(w));
    } else if (kind < 4) {
        operand limit = one_in(w->dice, 3) ? c->ceiling : literal(w, 2 + roll(w->dice, 6));
        operand is_far = compare(w, ROLL_AMONG(w->dice, relations), 32, stepped, limit);
        if (kind == 2)
            put(w, "mov.b32 %s, %s;", c->counter, stepped);
        assign_if(w, c->counter, kind == 2 ? "0" : stepped, is_far);
    } else {
        bisect(w, c);
    }
    put(w, "add.s32 %s, %s, %d;", c->leader, c->leader, (int)roll(w->dice, 4) - 1);
}

static void advance_companions(writer *w, const companions *c)
{
    static const char *const ops[] = {"sub.s", "xor.b", "mul.lo.s", "max.s", "shl.b"};
    if (c->walker_step) {
        put(w, "add.s%u %s, %s, %s;", c->walker.bits, c->walker.reg, c->walker.reg, c->walker_step);
    } else {
        pointer old = copy_pointer(w, c->walker);
        assign_pointer(w, "", c->walker, c->partner);
        assign_pointer(w, "", c->partner, old);
    }
    if (one_in(w->dice, 3)) {
        wander(w, c);
        return;
    }
    const char *op = one_in(w->dice, 5) ? ROLL_AMONG(w->dice, ops) : "add.s";
    operand guard = one_in(w->dice, 8) ? arena_printf(w->mem, "@%s", new_condition(w)) : "";
    put(w, "%s %s32 %s, %s, %s;", guard, op, c->counter, c->counter, c->counter_step);
}

/* Half of the bodies have no branch, as the loops that get one test beforehand must. */
static void write_body(writer *w, const loop_shape *shape, const companions *c, operand end,
                       operand next)
{
    for (unsigned copy = 0; copy < shape->copies; copy++) {
        if (one_in(w->dice, 3))
            remember(w, 32, c->counter);
        remember(w, shape->bits,
                 copy ? compute(w, "add.s", shape->bits, shape->variable, literal(w, copy))
                      : shape->variable);
        if (one_in(w->dice, 3))
            new_number(w, shape->bits);
        access_through(w, one_in(w->dice, 3) ? c->walker : index_pointer(w, some_pointer(w)));
    }
    if (one_in(w->dice, 2))
        return;
    if (one_in(w->dice, 4)) {
        operand condition = new_condition(w);
        put(w, "@%s bra %s;", condition, one_in(w->dice, 2) ? end : next);
    }
    write_statements(w, 1);
}

static operand goes_on(writer *w, const loop_shape *shape)
{
    operand tested = shape->variable;
    if (one_in(w->dice, 12))
        tested = compute(w, "and.b", shape->bits, tested, one_in(w->dice, 2) ? "0x1FFFFFF8" : "-4");
    return compare(w, shape->relation, shape->bits, tested, shape->limit);
}

/* Tested at the top, or at the bottom with or without a test on the way in. */
static void write_shape(writer *w, const loop_shape *shape, const companions *c)
{
    operand top = new_name(w, "LOOP"), next = new_name(w, "NEXT"), end = new_name(w, "END");
    bool tests_first = one_in(w->dice, 5);
    if (!tests_first && !is_wild(w))
        put(w, "@!%s bra %s;", goes_on(w, shape), end);
    put(w, "%s:", top);
    put_reference(w, "sub.s32 %%fuel, %%fuel, 1;\nsetp.lt.s32 %%runs, %%fuel, 0;\n"
                     "@%%runs bra NO_FUEL;");
    if (tests_first)
        put(w, "@!%s bra %s;", goes_on(w, shape), end);
    scope s = scope_open(w);
    size_t length = w->plain.length;
    write_body(w, shape, c, end, next);
    scope_close(w, s);
    if (strstr(w->plain.at + length, next))
        put(w, "%s:", next);
    s = scope_open(w);
    advance_companions(w, c);
    scope_close(w, s);
    operand early = one_in(w->dice, 8) ? goes_on(w, shape) : NULL;
    put(w, "%s%u %s, %s, %s;", shape->op, shape->bits, shape->variable, shape->variable,
        shape->step);
    operand again = early ? early : goes_on(w, shape);
    if (tests_first)
        put(w, "bra %s;", top);
    else if (one_in(w->dice, 4))
        put(w, "@!%s bra %s;\nbra %s;", again, end, top);
    else
        put(w, "@%s bra %s;", again, top);
    put(w, "%s:", end);
}

static operand some_step(writer *w, unsigned bits)
{
    static const operand strides[] = {"%all", "%threads", "%blocks"};
    if (one_in(w->dice, 2))
        return one_in(w->dice, 3) ? some_limit(w, bits) : "1";
    operand stride = ROLL_AMONG(w->dice, strides), wide = new_register(w, 64);
    if (bits == 64)
        put(w, "cvt.u64.u32 %s, %s;", wide, stride);
    return bits == 64 ? wide : stride;
}

static void count_up(writer *w, loop_shape *shape)
{
    static const char *const relations[] = {"lt", "lt", "lt", "le", "ne"};
    shape->variable = variable_from(w, shape->bits, some_start(w, shape->bits));
    shape->limit = some_limit(w, shape->bits);
    shape->relation = ROLL_AMONG(w->dice, relations);
    shape->op = "add.s";
    shape->step = text_is(shape->relation, "ne") && !is_wild(w) ? "1" : some_step(w, shape->bits);
}

static void count_down(writer *w, loop_shape *shape)
{
    static const char *const relations[] = {"gt", "ge", "ne"};
    shape->variable = variable_from(w, shape->bits, some_limit(w, shape->bits));
    shape->limit = some_start(w, shape->bits);
    shape->relation = ROLL_AMONG(w->dice, relations);
    shape->op = one_in(w->dice, 2) ? "sub.s" : "add.s";
    shape->step = text_is(shape->op, "sub.s") ? some_step(w, shape->bits) : "-1";
}

/* Strides so long that the variable passes its limit and comes round again within a few steps. */
static void lap(writer *w, loop_shape *shape)
{
    static const char *const relations[] = {"lt", "gt", "ge", "ne"};
    count_up(w, shape);
    uint64_t stride = (1 + 2 * roll(w->dice, 8)) << (shape->bits - 4);
    shape->step = literal(w, shape->bits == 32 ? (int32_t)stride : (int64_t)stride);
    shape->relation = ROLL_AMONG(w->dice, relations);
}

static void halve(writer *w, loop_shape *shape)
{
    count_down(w, shape);
    shape->limit = one_in(w->dice, 2) ? "0" : "1";
    shape->op = one_in(w->dice, 2) ? "shr.u" : "shr.s";
    shape->step = is_wild(w) ? "2" : "1";
}

static void twice(writer *w, loop_shape *shape)
{
    count_up(w, shape);
    if (!is_wild(w))
        put(w, "mov.b%u %s, 1;", shape->bits, shape->variable);
    shape->op = one_in(w->dice, 4) ? "mul.lo.s" : "shl.b";
    shape->step = text_is(shape->op, "shl.b") ? "1" : "3";
}

/* As nvcc unrolls: groups of four until a multiple of four is reached, and then the rest. */
static void unroll(writer *w, loop_shape *shape, const companions *c)
{
    unsigned bits = shape->bits;
    operand count = some_argument(w, bits), rest = new_name(w, "REST");
    put(w, "@%s bra DONE;", compare(w, "lt", bits, count, "1"));
    operand remainder = compute(w, "and.b", bits, count, "3");
    *shape = (loop_shape){bits, variable_from(w, bits, "0"), NULL, "4", "ne", "add.s", 4};
    shape->limit = compute(w, "sub.s", bits, count, remainder);
    operand last = compute(w, "add.s", bits, count, "-1");
    put(w, "@%s bra %s;", compare(w, "lt", bits, last, is_wild(w) ? "2" : "3"), rest);
    write_shape(w, shape, c);
    put(w, "%s:", rest);
    shape->limit = count, shape->step = "1", shape->copies = 1;
}

/* From the first buffer's pointer to the argument `end`, or over their distance. */
static void walk_to_end(writer *w, loop_shape *shape, companions *c)
{
    pointer begin = w->pointers.at[0];
    operand end = new_register(w, 64);
    put(w, "ld.param.u64 %s, [end];", end);
    if (begin.reach == REACH_GLOBAL)
        put(w, "cvta.to.global.u64 %s, %s;", end, end);
    operand distance = compute(w, "sub.s", 64, end, begin.reg);
    *shape = (loop_shape){64, variable_from(w, 64, "0"), NULL, "1", "lt", "add.s", 1};
    shape->limit = compute(w, "shr.s", 64, distance, literal(w, __builtin_ctz(w->element_bytes)));
    c->walker = copy_pointer(w, begin);
    c->walker_step = literal(w, w->element_bytes);
}

void write_loop(writer *w)
{
    static void (*const kinds[])(writer *, loop_shape *) = {
        count_up, count_up, count_up, count_down, lap, halve, twice};
    loop_shape shape = {.bits = some_width(w), .copies = 1};
    companions c = choose_companions(w);
    if (one_in(w->dice, 6))
        unroll(w, &shape, &c);
    else if (!w->is_callee && one_in(w->dice, 12))
        walk_to_end(w, &shape, &c);
    else
        ROLL_AMONG(w->dice, kinds)(w, &shape);
    write_shape(w, &shape, &c);
    if (one_in(w->dice, 2))
        remember(w, shape.bits, shape.variable);
    if (one_in(w->dice, 4))
        access_through(w, c.walker);
}
