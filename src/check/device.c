/* Models of what only device code has: special registers, barriers, partitions and inline PTX. */
#include "check/machine.h"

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

static term *lane_of(const launch *l)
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

/* The size of a PTX load or store, from its modifiers; 0 if it cannot be told. */
static uint64_t ptx_access_bytes(const char *opcode)
{
    uint64_t elements = 1, bits = 0;
    for (const char *at = opcode; *at && *at != ' ' && *at != '\t'; at++) {
        if (at[0] == '.' && at[1] == 'v' && at[2] >= '2' && at[2] <= '8')
            elements = (uint64_t)(at[2] - '0');
        else if (at[0] == '.' && at[1] && strchr("bsuf", at[1]) && at[2] >= '1' && at[2] <= '9')
            bits = strtoull(at + 2, NULL, 10);
    }
    return elements * bits / 8;
}

static size_t output_count(LLVMValueRef assembly)
{
    size_t length, count = 0;
    const char *constraints = LLVMGetInlineAsmConstraintString(assembly, &length);
    for (size_t i = 0; i < length; i++)
        count += constraints[i] == '=';
    return count;
}

/* Understands one plain load or store whose address is an operand. */
static bool run_ptx_access(machine *m, const call *c, const char *text, size_t outputs)
{
    text += strspn(text, " \t\n");
    bool is_load = text_starts_with(text, "ld."), is_store = text_starts_with(text, "st.");
    const char *bracket = strchr(text, '[');
    if ((!is_load && !is_store) || bracket[1] != '$' || strchr(bracket + 1, '['))
        return false;
    char *end;
    size_t operand = strtoull(bracket + 2, &end, 10) - outputs;
    if (*end != ']' || operand >= c->count || !ptx_access_bytes(text))
        return false;
    term *size = term_const(ptx_access_bytes(text));
    require_access(m, is_load ? ACCESS_READ : ACCESS_WRITE, c->arg[operand], size, NULL);
    if (is_store)
        memory_fill(m, c->arg[operand], size, content_opaque("memory that inline assembly writes"));
    return true;
}

term *run_assembly(machine *m, const call *c)
{
    LLVMValueRef assembly = LLVMGetCalledValue(c->instruction);
    size_t length;
    const char *text = LLVMGetInlineAsmAsmString(assembly, &length);
    if (!m->launch)
        return call_unknown(m, c);
    if (strstr(text, "%laneid") && !strchr(text, '[') && strchr(text, ';') == strrchr(text, ';'))
        return lane_of(m->launch);
    if (strstr(text, "bar.") || strstr(text, "barrier."))
        run_barrier(m);
    if (strchr(text, '[') && !run_ptx_access(m, c, text, output_count(assembly))) {
        require_unknown(m, "an access in inline assembly");
        m->stray_write = true;
        call_unknown(m, c);
    }
    return NULL;
}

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
    {"llvm.nvvm.isspacep.*", call_ignore},
    {"__nv_mul24", run_multiply, 2, true},
    {"__nv_umul24", run_multiply, 2, false},
    {NULL},
};
