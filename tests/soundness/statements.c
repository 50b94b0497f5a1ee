/* Random statements: accesses, branches, joins and early returns. */
#include "soundness/writer.h"

enum { MAX_DEPTH = 3 };

scope scope_open(writer *w)
{
    w->depth++;
    return (scope){w->narrow.count, w->wide.count, w->pointers.count};
}

void scope_close(writer *w, scope s)
{
    w->depth--;
    w->narrow.count = s.narrow;
    w->wide.count = s.wide;
    w->pointers.count = s.pointers;
}

static void write_access(writer *w)
{
    while (one_in(w->dice, 2))
        new_number(w, some_width(w));
    pointer p = index_pointer(w, some_pointer(w));
    access_through(w, p);
    if (one_in(w->dice, 6))
        VEC_PUSH(w->mem, w->pointers, p);
}

static void write_number(writer *w)
{
    new_number(w, some_width(w));
}

static void branch_unless(writer *w, operand label)
{
    operand condition = new_condition(w);
    put(w, "@%s%s bra %s;", one_in(w->dice, 5) ? "" : "!", condition, label);
}

static void write_return(writer *w)
{
    branch_unless(w, "DONE");
    write_access(w);
}

/* With a second test, as `a && b` or `a || b` is when it is not turned into predicates. */
static void write_if(writer *w)
{
    operand body = new_name(w, "THEN"), end = new_name(w, "END");
    scope s = scope_open(w);
    if (one_in(w->dice, 4)) {
        branch_unless(w, one_in(w->dice, 2) ? body : end);
        scope second = scope_open(w);
        branch_unless(w, end);
        scope_close(w, second);
    } else {
        branch_unless(w, end);
    }
    put(w, "%s:", body);
    write_access(w);
    write_statements(w, roll(w->dice, 2));
    scope_close(w, s);
    put(w, "%s:", end);
}

static void write_arm(writer *w, unsigned bits, operand number, pointer model, pointer joined)
{
    scope s = scope_open(w);
    write_statements(w, roll(w->dice, 2));
    operand value = one_in(w->dice, 3) ? some_limit(w, bits) : new_number(w, bits);
    put(w, "mov.b%u %s, %s;", bits, number, value);
    pointer p = some_pointer_like(w, model);
    assign_pointer(w, "", joined, one_in(w->dice, 2) ? index_pointer(w, p) : p);
    scope_close(w, s);
}

/* Each arm gives a number and a pointer their values. */
static void write_join(writer *w)
{
    unsigned bits = some_width(w);
    operand other = new_name(w, "ELSE"), end = new_name(w, "END"), number = new_register(w, bits);
    pointer model = some_pointer(w), joined = copy_pointer(w, model);
    branch_unless(w, other);
    write_arm(w, bits, number, model, joined);
    put(w, "bra %s;\n%s:", end, other);
    write_arm(w, bits, number, model, joined);
    put(w, "%s:", end);
    remember(w, bits, number);
    if (one_in(w->dice, 2))
        VEC_PUSH(w->mem, w->pointers, joined);
    write_access(w);
}

void write_statements(writer *w, unsigned count)
{
    static void (*const flat[])(writer *) = {write_access, write_access, write_access,
                                             write_number, write_return, select_pointer,
                                             load_pointer};
    static void (*const nested[])(writer *) = {write_if, write_join, write_loop, write_loop,
                                               write_calls};
    for (unsigned i = 0; i < count; i++) {
        if (w->depth < MAX_DEPTH && one_in(w->dice, 2))
            ROLL_AMONG(w->dice, nested)(w);
        else
            ROLL_AMONG(w->dice, flat)(w);
    }
}
