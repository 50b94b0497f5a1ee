/* Random pointers and accesses, and the reference's account of them. */
#include "soundness/writer.h"

static const char *const space_names[] = {".global", ".shared", ".local", ""};

pointer new_pointer(writer *w, pointer_reach reach, bool is_input)
{
    unsigned id = w->names, bits = reach == REACH_SHARED ? 32 : 64;
    return (pointer){new_name(w, bits == 32 ? "%s" : "%a"), id, bits, reach, is_input};
}

static void mark_base(writer *w, pointer p, object_id object)
{
    put_reference(w, "%s %%base%u, %s;\nmov.u32 %%object%u, %d;",
                  p.bits == 32 ? "cvt.u64.u32" : "mov.u64", p.id, p.reg, p.id, object);
}

static pointer declare_buffer(writer *w, object_id object)
{
    pointer p =
        new_pointer(w, one_in(w->dice, 5) ? REACH_GENERIC : REACH_GLOBAL, object < OBJECT_OUT_0);
    put(w, "ld.param.u64 %s, [b%d];", p.reg, object);
    if (p.reach == REACH_GLOBAL)
        put(w, "cvta.to.global.u64 %s, %s;", p.reg, p.reg);
    p.is_argument = true;
    return p;
}

static pointer declare_variable(writer *w, object_id object)
{
    pointer_reach home = object == OBJECT_LOCAL      ? REACH_LOCAL
                         : object == OBJECT_VARIABLE ? REACH_GLOBAL
                                                     : REACH_SHARED;
    pointer p = new_pointer(w, one_in(w->dice, 4) ? REACH_GENERIC : home, false);
    if (object == OBJECT_LOCAL)
        put(w, "mov.u64 %%SPL, __local_depot0;\nadd.u64 %s, %%SPL, 0;", p.reg);
    else
        put(w, "mov.u%u %s, %s;", p.bits, p.reg,
            object == OBJECT_VARIABLE ? "variable"
            : object == OBJECT_SHARED ? "tile"
                                      : "dynamic");
    if (p.reach == REACH_GENERIC)
        put(w, "cvta%s.u64 %s, %s;", space_names[home], p.reg, p.reg);
    return p;
}

/* The first pointer is always that to the first buffer. */
void declare_pointers(writer *w)
{
    for (object_id object = 0; object < OBJECT_COUNT; object++) {
        if (object && one_in(w->dice, object < BUFFER_COUNT ? 4 : 2))
            continue;
        pointer p = object < BUFFER_COUNT ? declare_buffer(w, object) : declare_variable(w, object);
        mark_base(w, p, object);
        VEC_PUSH(w->mem, w->pointers, p);
    }
}

pointer some_pointer(writer *w)
{
    size_t count = w->pointers.count;
    return w->pointers.at[one_in(w->dice, 4) ? count - 1 : roll(w->dice, count)];
}

pointer some_pointer_like(writer *w, pointer model)
{
    for (int tries = 0; tries < 12; tries++) {
        pointer p = some_pointer(w);
        if (p.reach == model.reach && p.is_input == model.is_input && p.id != model.id)
            return p;
    }
    return model;
}

void follow_pointer(writer *w, operand guard, pointer to, pointer from)
{
    put_reference(w, "%s mov.u64 %%base%u, %%base%u;\n%s mov.u32 %%object%u, %%object%u;", guard,
                  to.id, from.id, guard, to.id, from.id);
}

/* `guard` is empty, or such as "@%p1". */
void assign_pointer(writer *w, operand guard, pointer to, pointer from)
{
    put(w, "%s mov.u%u %s, %s;", guard, to.bits, to.reg, from.reg);
    follow_pointer(w, guard, to, from);
}

pointer copy_pointer(writer *w, pointer from)
{
    pointer to = new_pointer(w, from.reach, from.is_input);
    assign_pointer(w, "", to, from);
    return to;
}

static operand scaled_index(writer *w, unsigned bits)
{
    unsigned scale = is_wild(w) ? 1U << roll(w->dice, 4) : w->element_bytes;
    if (bits == 32 || one_in(w->dice, w->wide.count ? 2 : 5))
        return compute(w, "shl.b", bits, some_number(w, bits), literal(w, __builtin_ctz(scale)));
    operand index = some_number(w, 32), bytes = new_register(w, 64);
    put(w, "mul.wide.%c32 %s, %s, %u;", one_in(w->dice, 3) ? 'u' : 's', bytes, index, scale);
    return bytes;
}

pointer index_pointer(writer *w, pointer from)
{
    operand bytes = scaled_index(w, from.bits);
    pointer to = new_pointer(w, from.reach, from.is_input);
    put(w, "%s.s%u %s, %s, %s;", one_in(w->dice, 4 * w->wildness) ? "sub" : "add", to.bits, to.reg,
        from.reg, bytes);
    if (one_in(w->dice, 4 * w->wildness))
        put(w, "and.b%u %s, %s, -16;", to.bits, to.reg, to.reg);
    follow_pointer(w, "", to, from);
    return to;
}

void select_pointer(writer *w)
{
    pointer left = some_pointer(w), right = some_pointer_like(w, left);
    if (one_in(w->dice, 2))
        right = index_pointer(w, right);
    operand condition = new_condition(w), guard = arena_printf(w->mem, "@%s", condition);
    pointer p = copy_pointer(w, right);
    if (one_in(w->dice, 3)) {
        assign_pointer(w, guard, p, left);
    } else {
        put(w, "selp.b%u %s, %s, %s, %s;", p.bits, p.reg, left.reg, right.reg, condition);
        follow_pointer(w, guard, p, left);
    }
    VEC_PUSH(w->mem, w->pointers, p);
}

/* Through memory, so that its object has to be looked up. */
void load_pointer(writer *w)
{
    pointer left = some_pointer(w), right = some_pointer_like(w, left);
    if (!left.is_argument || w->is_callee)
        return;
    pointer p = copy_pointer(w, left);
    if (right.is_argument)
        assign_pointer(w, arena_printf(w->mem, "@%s", new_condition(w)), p, right);
    put_plain(w, ".loc 1 %d 0\nst.local.u64 [spare_slot], %s;\nld.local.u64 %s, [spare_slot];",
              CHECKSUM_LINE, p.reg, p.reg);
    w->loads_pointers = true;
    VEC_PUSH(w->mem, w->pointers, p);
    access_through(w, index_pointer(w, p));
}

typedef struct {
    pointer p;
    int offset;
    unsigned width_bytes, align_bytes;
    operand condition;          /* or NULL */
    operand loaded;             /* a 32-bit register, or NULL */
    const char *before, *after; /* the instruction, on either side of its space and its address */
    const char *type;
} access;

/* Leaves the offset from the object's pointer in %offset, and the verdicts in predicates. */
static void judge_access(writer *w, const access *a)
{
    unsigned id = a->p.id;
    if (a->p.bits == 32)
        put_reference(w,
                      "cvt.u64.u32 %%at, %s;\nadd.s64 %%at, %%at, %d;\n"
                      "sub.s64 %%offset, %%at, %%base%u;\ncvt.s64.s32 %%offset, %%offset;",
                      a->p.reg, a->offset, id);
    else
        put_reference(w, "add.s64 %%at, %s, %d;\nsub.s64 %%offset, %%at, %%base%u;", a->p.reg,
                      a->offset, id);
    put_reference(w,
                  "mov.pred %%runs, %s;\n"
                  "mad.wide.u32 %%tally, %%object%u, 16, %%account;\n"
                  "ld.global.s64 %%limit, [%%tally];\n"
                  "setp.lt.s64 %%outside, %%offset, %%limit;\n"
                  "ld.global.s64 %%limit, [%%tally+8];\n"
                  "sub.s64 %%limit, %%limit, %u;\n"
                  "setp.gt.or.s64 %%outside, %%offset, %%limit, %%outside;\n"
                  "and.pred %%outside, %%outside, %%runs;\n"
                  "and.b64 %%at, %%at, %u;\n"
                  "setp.ne.and.s64 %%misaligned, %%at, 0, %%runs;\n"
                  "or.pred %%faulty, %%outside, %%misaligned;",
                  a->condition ? a->condition : "1", id, a->width_bytes, a->align_bytes - 1);
}

static void count_access(writer *w, const access *a)
{
    size_t row = offsetof(account, tallies) + w->access_count * sizeof(tally[OBJECT_COUNT]);
    put_reference(w,
                  "mad.wide.u32 %%tally, %%object%u, %zu, %%account;\n"
                  "add.s64 %%tally, %%tally, %zu;\n"
                  "add.s64 %%limit, %%offset, %u;\n"
                  "@%%runs red.global.min.s64 [%%tally], %%offset;\n"
                  "@%%runs red.global.max.s64 [%%tally+8], %%limit;\n"
                  "@%%runs red.global.add.u32 [%%tally+16], 1;\n"
                  "@%%outside red.global.add.u32 [%%tally+20], 1;\n"
                  "@%%misaligned red.global.add.u32 [%%tally+24], 1;\n"
                  "@%%faulty red.global.add.u32 [%%tally+28], 1;",
                  a->p.id, sizeof(tally), row, a->width_bytes);
}

/* The reference touches only buffers: nothing depends on what the variables hold. */
static void perform_access(writer *w, const access *a)
{
    if (a->loaded)
        put_reference(w, "@%%faulty mov.u32 %s, 0;", a->loaded);
    put_reference(w,
                  "setp.lt.and.u32 %%runs, %%object%u, %d, %%runs;\n"
                  "xor.pred %%faulty, %%faulty, %%runs;\nand.pred %%runs, %%runs, %%faulty;\n"
                  "bfe.s64 %%offset, %%offset, 0, %d;\nadd.s64 %%at, %%base%u, %%offset;\n"
                  "@%%runs %s.global%s [%%at]%s;",
                  a->p.id, BUFFER_COUNT, WINDOW_BITS, a->p.id, a->before, a->type, a->after);
}

static const char *type_of(unsigned width_bytes, bool is_signed)
{
    static const char *const types[2][5] = {{".u8", ".u16", ".u32", ".v2.u32", ".v4.u32"},
                                            {".s8", ".s16", ".s32", ".v2.s32", ".v4.s32"}};
    return types[is_signed][__builtin_ctz(width_bytes)];
}

static operand data_of(writer *w, unsigned width_bytes, operand first, bool is_stored)
{
    operand data = first;
    for (unsigned i = 4; i < width_bytes; i += 4)
        data = arena_printf(w->mem, "%s, %s", data, is_stored ? first : new_register(w, 32));
    return width_bytes > 4 ? arena_printf(w->mem, "{%s}", data) : data;
}

/* Stores and reductions only set bits, so their order does not matter. */
static void choose_instruction(writer *w, access *a)
{
    operand data = new_register(w, 32);
    bool may_reduce = a->width_bytes == 4 && a->p.reach <= REACH_SHARED;
    a->type = type_of(a->width_bytes, one_in(w->dice, 2));
    if (a->p.is_input || one_in(w->dice, 3)) {
        if (a->condition)
            put(w, "mov.u32 %s, 1;", data);
        a->before = "ld", a->after = "", a->loaded = data;
        a->type = arena_printf(w->mem, "%s %s,", a->type, data_of(w, a->width_bytes, data, false));
    } else if (may_reduce && one_in(w->dice, 3)) {
        a->before = "red", a->type = ".or.b32";
        a->after = arena_printf(w->mem, ", %u", 1U << w->access_count % 31);
    } else {
        put(w, "mov.u32 %s, -1;", data);
        a->before = "st";
        a->after = arena_printf(w->mem, ", %s", data_of(w, a->width_bytes, data, true));
    }
}

static void write_access(writer *w, access a)
{
    choose_instruction(w, &a);
    put_plain(w, ".loc 1 %u 0\n%s%s %s%s%s [%s+%d]%s;", w->access_count + 1, a.condition ? "@" : "",
              a.condition ? a.condition : "", a.before, space_names[a.p.reach], a.type, a.p.reg,
              a.offset, a.after);
    judge_access(w, &a);
    count_access(w, &a);
    perform_access(w, &a);
    w->access_count++;
    if (!a.p.is_input)
        return;
    put(w, "mad.lo.s32 %%hash, %%hash, 31, %s;", a.loaded);
    if (one_in(w->dice, 3))
        remember(w, 32, a.loaded);
}

/* The source of a cp.async is read only as far as its last operand says, which may be not at all.
 */
static void write_copy(writer *w, access a)
{
    operand address = arena_printf(w->mem, "[%s+%d]", a.p.reg, a.offset);
    operand condition = new_condition(w), size = new_register(w, 32);
    bool is_source = a.p.reach == REACH_GLOBAL;
    unsigned read_bytes = one_in(w->dice, 2) ? a.width_bytes : 1 + roll(w->dice, a.width_bytes);
    if (read_bytes == a.width_bytes && one_in(w->dice, 3))
        put(w, "not.pred %s, %s;", size = new_register(w, 1), condition);
    else
        put(w, "selp.b32 %s, %u, 0, %s;", size, read_bytes, condition);
    put_plain(w, ".loc 1 %u 0\ncp.async.ca.shared.global %s, %s, %u, %s;", w->access_count + 1,
              is_source ? "[spare_target]" : address, is_source ? address : "[spare_source]",
              a.width_bytes, size);
    a.condition = is_source ? condition : NULL;
    a.width_bytes = is_source ? read_bytes : a.width_bytes;
    judge_access(w, &a);
    count_access(w, &a);
    w->access_count++;
}

/* One access, or a few neighbours. */
void access_through(writer *w, pointer p)
{
    for (unsigned left = one_in(w->dice, 4) ? 3 : 1; left && w->access_count < MAX_ACCESSES;
         left--) {
        access a = {p, .width_bytes = is_wild(w) ? 1U << roll(w->dice, 5) : w->element_bytes};
        if (left > 1 || one_in(w->dice, 4))
            a.offset = ((int)roll(w->dice, 5) - 1) * (int)(is_wild(w) ? 2 : a.width_bytes);
        a.align_bytes = a.width_bytes;
        if (a.width_bytes >= 4 && p.reach <= REACH_SHARED && one_in(w->dice, 8)) {
            write_copy(w, a);
            continue;
        }
        a.condition = one_in(w->dice, 8) ? new_condition(w) : NULL;
        write_access(w, a);
    }
}
