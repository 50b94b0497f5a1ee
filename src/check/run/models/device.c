/* Models of what only device code has: special registers, barriers, partitions, and the
 * built-in functions that are given pointers. */
#include "check/run/models/models.h"

enum { WARP_SIZE = 32 };

typedef enum { THREAD_INDEX, BLOCK_SIZE, BLOCK_INDEX, GRID_SIZE } special_register;

static term *run_special_register(machine *m, const call *c)
{
    int axis = c->name[strlen(c->name) - 1] - 'x';
    if (!m->launch || axis < 0 || axis > 2)
        return NULL;
    term **values[] = {m->launch->thread_index, m->launch->block, m->launch->block_index,
                       m->launch->grid};
    return values[c->variant][axis];
}

static term *run_warp_size(machine *m, const call *c)
{
    (void)m, (void)c;
    return term_const(WARP_SIZE);
}

term *lane_of(const launch *l)
{
    term *row = term_add(term_mul(l->thread_index[2], l->block[1]), l->thread_index[1]);
    return term_floor_mod(term_add(term_mul(row, l->block[0]), l->thread_index[0]), WARP_SIZE);
}

static term *run_lane(machine *m, const call *c)
{
    (void)c;
    return m->launch ? lane_of(m->launch) : NULL;
}

static term *run_synchronise(machine *m, const call *c)
{
    (void)c;
    if (m->launch)
        run_barrier(m);
    return NULL;
}

/* The 24-bit products are meant for operands that fit. */
static term *run_multiply(machine *m, const call *c)
{
    (void)m;
    term *a = term_wrap(c->arg[0], 24, c->variant);
    return term_mul(a, term_wrap(c->arg[1], 24, c->variant));
}

/* Another lane's value of the same expression. */
static term *run_shuffle(machine *m, const call *c)
{
    term *value = c->arg[1];
    if (!m->launch || type_is_float(LLVMTypeOf(c->instruction)))
        return NULL;
    if (!(value->flags & (HAS_THREAD | HAS_OPAQUE | HAS_ITERATION)))
        return value;
    return term_opaque(term_wrap(value, 32, true)->range, "a value from another lane",
                       m->launch->thread_index[0]);
}

static term *run_load(machine *m, const call *c)
{
    uint64_t size_bytes = type_bytes(m, LLVMTypeOf(c->instruction));
    require_access(m, ACCESS_READ, c->arg[0], term_const(size_bytes), NULL);
    return memory_load(m, c->arg[0], size_bytes);
}

static term *run_atomic(machine *m, const call *c)
{
    term *size = term_const(type_bytes(m, LLVMTypeOf(c->instruction)));
    require_access(m, ACCESS_ATOMIC, c->arg[0], size, NULL);
    memory_fill(m, c->arg[0], size, content_opaque("the result of an atomic operation"));
    return NULL;
}

static window *partition_at(machine *m, term *start, const char *name)
{
    VEC_EACH (known, m->launch->partitions)
        if ((*known)->pointer == start && (*known)->scope == m->instruction)
            return *known;
    window *w = ARENA_NEW(m->mem, window);
    *w = (window){OBJECT_PARTITION, name, start, .scope = m->instruction, .launch = m->launch};
    VEC_PUSH(m->mem, m->launch->partitions, w);
    return w;
}

/* A partition starts at a pointer variable into dynamic shared memory that is assigned once, and
 * to the same place in every thread and iteration. */
static term *run_naming(machine *m, const call *c)
{
    term *pointer = c->arg[0];
    if (!m->launch || m->probing || !m->frame->routine->is_user_code ||
        pointer->flags & (HAS_THREAD | HAS_OPAQUE))
        return pointer;
    term *start = pointer_untagged(pointer);
    targets all = pointer_targets(pointer, m->now.path);
    bool qualifies = all.count == 1 && all.at[0].object == m->launch->dynamic_shared &&
                     all.at[0].offset->newest < m->kernel_first_id;
    /* A helper's own pointers into what it was given divide nothing. */
    window *within = qualifies ? all.at[0].window : NULL;
    if (within && (within->kind != OBJECT_PARTITION ||
                   LLVMGetBasicBlockParent(LLVMGetInstructionParent((LLVMValueRef)within->scope)) !=
                       m->frame->routine->ir))
        qualifies = false;
    VEC_FREE(all);
    if (!qualifies)
        return pointer;
    const char *name = ir_name(c->instruction) + strlen(NAMING_PREFIX);
    return term_add(start, term_tag(partition_at(m, start, name)));
}

enum {
    SPACE_SHARED = 1 << OBJECT_SHARED | 1 << OBJECT_DYNAMIC_SHARED,
    SPACE_GLOBAL = 1 << OBJECT_DEVICE | 1 << OBJECT_MANAGED | 1 << OBJECT_PINNED |
                   1 << OBJECT_GLOBAL | 1 << OBJECT_HEAP,
};

static term *is_in_space(void *context, const target *t)
{
    const call *c = context;
    return t->object ? term_const((c->variant >> t->object->kind) & 1)
                     : term_opaque((range){0, 1}, "the space of an unknown pointer", t->offset);
}

/* The variant has a bit for each kind of object in the space. */
static term *run_space_test(machine *m, const call *c)
{
    return pointer_over_targets(c->arg[0], m->now.path, is_in_space, (void *)c);
}

static void write_result(machine *m, term *pointer, term *size, const char *why)
{
    require_access(m, ACCESS_WRITE, pointer, size, NULL);
    memory_fill(m, pointer, size, content_opaque(why));
}

/* Roles: f receives a number of as many bytes as the variant, and i an int; a is an array of n. */
static term *run_math_with_pointers(machine *m, const call *c)
{
    for (size_t i = 0; c->roles[i]; i++) {
        if (c->roles[i] == 'f')
            write_result(m, c->arg[i], term_const(c->variant), "floating-point arithmetic");
        else if (c->roles[i] == 'i')
            write_result(m, c->arg[i], term_const(sizeof(int)), "floating-point arithmetic");
        else if (c->roles[i] == 'a')
            require_access(m, ACCESS_READ, c->arg[i], term_scale(call_signed(c, 0), c->variant),
                           NULL);
    }
    return NULL;
}

static bool prints_text(const char *format)
{
    for (const char *at = format; (at = strchr(at, '%')) && *++at; at += *at != 0) {
        at += strspn(at, "-+ #*.0123456789l");
        if (*at == 's')
            return true;
    }
    return false;
}

static bool points_to_data(machine *m, term *value)
{
    targets all = pointer_targets(value, m->now.path);
    bool found = false;
    VEC_EACH (t, all)
        found |= t->object && !t->object->is_constant;
    VEC_FREE(all);
    return found;
}

/* The variant is the position of the values, if the text is a format. */
static term *run_text_reader(machine *m, const call *c)
{
    if (!m->launch)
        return NULL;
    const char *format = literal_of(m, c->arg[0]);
    bool reads_data = points_to_data(m, c->arg[0]) || !(c->arg[0]->flags & HAS_POINTER);
    if (c->variant && !reads_data && (!format || prints_text(format))) {
        term *values = c->arg[c->variant];
        term *size = values->op == T_ADDRESS ? values->object->size : term_const(0);
        for (wide at = 0; at + (wide)sizeof(char *) <= size->value; at += sizeof(char *))
            reads_data |= points_to_data(m, memory_load(m, term_plus(values, at), sizeof(char *)));
    }
    if (reads_data)
        require_unknown(m, "text that ends wherever its terminator is");
    return NULL;
}

static unsigned number_after(const char *text, char letter)
{
    return (unsigned)strtoul(strchr(text, letter) + 1, NULL, 10);
}

/* As in llvm.nvvm.wmma.m32n8k16.load.a.row.stride.f16.p0. Matrix a is m by k, b is k by n, and the
 * others are m by n. The stride, in elements, is the last argument. */
static term *run_matrix_access(machine *m, const call *c)
{
    const char *shape = c->name + strlen("llvm.nvvm.wmma."), *type = strstr(shape, ".stride.");
    const char *load = strstr(shape, ".load."), *store = strstr(shape, ".store.");
    if (!type || (!load && !store))
        return call_without_body(m, c);
    char matrix = load ? load[strlen(".load.")] : 'd';
    wide rows = number_after(shape, matrix == 'b' ? 'k' : 'm');
    wide columns = number_after(shape, matrix == 'a' ? 'k' : 'n');
    bool by_rows = strstr(shape, ".row.");
    term *stride = call_unsigned(c, c->count - 1);
    term *elements =
        term_plus(term_scale(stride, (by_rows ? rows : columns) - 1), by_rows ? columns : rows);
    wide bits = strtol(strpbrk(type, "123456789"), NULL, 10);
    term *size = term_floor_div(term_scale(elements, bits), 8);
    if (load)
        require_access(m, ACCESS_READ, c->arg[0], size, NULL);
    else
        write_result(m, c->arg[0], size, "floating-point data");
    return NULL;
}

/* The variant is the size. A third argument says how much of it is read; the rest is zeros. */
static term *run_async_copy(machine *m, const call *c)
{
    term *size = term_const(c->variant);
    copy_on_device(m, c->arg[0], c->arg[1], size, c->count > 2 ? call_unsigned(c, 2) : size);
    return NULL;
}

void copy_on_device(machine *m, term *to, term *from, term *size, term *read_size)
{
    require_access(m, ACCESS_READ, from, read_size, NULL);
    require_access(m, ACCESS_WRITE, to, size, NULL);
    if (read_size != size)
        memory_fill(m, to, size, content_filled(term_const(0)));
    memory_copy(m, to, from, read_size);
}

/* clang-format off */
#define FOR_FLOAT_AND_DOUBLE(name, letters)                                       \
    {"__nv_" name "f", run_math_with_pointers, .variant = 4, .roles = (letters)}, \
    {"__nv_" name, run_math_with_pointers, .variant = 8, .roles = (letters)}
/* clang-format on */

const model device_models[] = {
    {NAMING_FUNCTION, run_naming, 1},
    {"llvm.nvvm.read.ptx.sreg.tid.*", run_special_register, 0, THREAD_INDEX},
    {"llvm.nvvm.read.ptx.sreg.ntid.*", run_special_register, 0, BLOCK_SIZE},
    {"llvm.nvvm.read.ptx.sreg.ctaid.*", run_special_register, 0, BLOCK_INDEX},
    {"llvm.nvvm.read.ptx.sreg.nctaid.*", run_special_register, 0, GRID_SIZE},
    {"llvm.nvvm.read.ptx.sreg.warpsize", run_warp_size},
    {"llvm.nvvm.read.ptx.sreg.laneid", run_lane},
    {"llvm.nvvm.barrier*", run_synchronise},
    {"llvm.nvvm.bar.*", run_synchronise},
    {"llvm.nvvm.membar.*", run_synchronise},
    {"llvm.nvvm.shfl.sync.*", run_shuffle, 2},
    {"llvm.nvvm.ldg.*", run_load, 1},
    {"llvm.nvvm.ldu.*", run_load, 1},
    {"llvm.nvvm.atomic.*", run_atomic, 1},
    {"llvm.nvvm.isspacep.global", run_space_test, 1, SPACE_GLOBAL},
    {"llvm.nvvm.isspacep.shared", run_space_test, 1, SPACE_SHARED},
    {"llvm.nvvm.isspacep.*", call_ignore},
    {"_ZNK18cooperative_groups4__v110grid_group4syncEv", run_synchronise},

    {"llvm.nvvm.prefetch*", call_ignore},
    {"llvm.nvvm.wmma.*", run_matrix_access, 1},
    {"llvm.nvvm.cp.async.ca.shared.global.4*", run_async_copy, 2, 4},
    {"llvm.nvvm.cp.async.ca.shared.global.8*", run_async_copy, 2, 8},
    {"llvm.nvvm.cp.async.ca.shared.global.16*", run_async_copy, 2, 16},
    {"llvm.nvvm.cp.async.cg.shared.global.16*", run_async_copy, 2, 16},
    {"vprintf", run_text_reader, 2, 1},
    {"__nv_nan", run_text_reader, 1},
    {"__nv_nanf", run_text_reader, 1},
    {"_ZL3nanPKc", run_text_reader, 1},
    {"_ZL4nanfPKc", run_text_reader, 1},
    {"__nv_fast_sincosf", run_math_with_pointers, .variant = 4, .roles = "-ff"},
    FOR_FLOAT_AND_DOUBLE("sincos", "-ff"),
    FOR_FLOAT_AND_DOUBLE("sincospi", "-ff"),
    FOR_FLOAT_AND_DOUBLE("modf", "-f"),
    FOR_FLOAT_AND_DOUBLE("frexp", "-i"),
    FOR_FLOAT_AND_DOUBLE("remquo", "--i"),
    FOR_FLOAT_AND_DOUBLE("norm", "na"),
    FOR_FLOAT_AND_DOUBLE("rnorm", "na"),
    {"__nv_mul24", run_multiply, 2, true},
    {"__nv_umul24", run_multiply, 2, false},
    {NULL},
};
