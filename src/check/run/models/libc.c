/* Models of LLVM's intrinsics and of the C and C++ libraries, apart from input. */
#include "check/run/models/models.h"

static term *allocate(machine *m, term *size, const content *initial)
{
    return object_create(m, OBJECT_HEAP, size, initial)->address;
}

/* The variant is the position of the size. */
static term *run_malloc(machine *m, const call *c)
{
    return allocate(m, call_unsigned(c, (size_t)c->variant), content_uninitialised());
}

static term *run_calloc(machine *m, const call *c)
{
    term *count = call_unsigned(c, 0), *size = term_mul(count, call_unsigned(c, 1));
    return allocate(m, size, content_filled(term_const(0)));
}

static term *run_mmap(machine *m, const call *c)
{
    return allocate(m, call_unsigned(c, 1), content_opaque("mapped memory"));
}

static term *run_posix_memalign(machine *m, const call *c)
{
    memory_store(m, c->arg[0], 8, allocate(m, call_unsigned(c, 2), content_uninitialised()));
    return term_const(0);
}

static term *run_free(machine *m, const call *c)
{
    memory_free(m, c->arg[0], m->launch ? "free" : NULL, 1u << OBJECT_HEAP);
    return NULL;
}

static term *run_realloc(machine *m, const call *c)
{
    term *size = call_unsigned(c, 1), *moved = allocate(m, size, content_uninitialised());
    memory_copy(m, moved, c->arg[0], size);
    run_free(m, c);
    return moved;
}

static term *run_memcpy(machine *m, const call *c)
{
    term *size = call_unsigned(c, 2);
    if (m->launch)
        copy_on_device(m, c->arg[0], c->arg[1], size, size);
    else
        memory_copy(m, c->arg[0], c->arg[1], size);
    return c->arg[0];
}

static term *run_memset(machine *m, const call *c)
{
    term *size = call_unsigned(c, 2);
    if (m->launch)
        require_access(m, ACCESS_WRITE, c->arg[0], size, NULL);
    memory_fill(m, c->arg[0], size, content_filled(c->arg[1]));
    return c->arg[0];
}

/* Each entry into a scope makes a new object, so a loop's temporaries carry nothing over. */
static term *run_lifetime_start(machine *m, const call *c)
{
    LLVMValueRef variable = LLVMGetOperand(c->instruction, (unsigned)c->count - 1);
    if (LLVMIsAAllocaInst(variable)) {
        term *earlier = c->arg[c->count - 1], *fresh = run_instruction(m, variable);
        fresh->object->name = earlier->op == T_ADDRESS ? earlier->object->name : NULL;
        value_set(m, variable, fresh);
    }
    return NULL;
}

static term *run_lifetime_end(machine *m, const call *c)
{
    term *address = c->arg[c->count - 1];
    if (m->launch && address->op == T_ADDRESS)
        memory_release(m, address->object, term_bool(true));
    return NULL;
}

enum { IS_SIGNED = 1, IS_MAXIMUM = 2 };

static term *run_extreme(machine *m, const call *c)
{
    (void)m;
    term *(*observe)(const call *, size_t) = c->variant & IS_SIGNED ? call_signed : call_unsigned;
    term *a = observe(c, 0), *b = observe(c, 1);
    return c->variant & IS_MAXIMUM ? term_max(a, b) : term_min(a, b);
}

static term *run_abs(machine *m, const call *c)
{
    (void)m;
    term *a = call_signed(c, 0);
    return term_max(a, term_scale(a, -1));
}

static term *run_checked_multiply(machine *m, const call *c)
{
    (void)m;
    term *a = call_unsigned(c, 0), *product = term_mul(a, call_unsigned(c, 1));
    return term_concat(product, 8, term_flag(term_ge(product, term_const(POW2(64)))));
}

static term *run_count_bits(machine *m, const call *c)
{
    (void)m;
    wide bits = type_bits(LLVMTypeOf(LLVMGetOperand(c->instruction, 0)));
    return term_opaque((range){0, bits ? bits : 128}, "a count of bits", c->arg[0]);
}

static term *run_exit(machine *m, const call *c)
{
    (void)c;
    m->alive = false;
    m->endings++;
    return NULL;
}

static term *run_errno(machine *m, const call *c)
{
    (void)c;
    m->reads_errno = true;
    return m->error_number;
}

static term *run_print_to_buffer(machine *m, const call *c)
{
    call_write_through(m, c, 0);
    return NULL;
}

const model libc_models[] = {
    {"malloc", run_malloc, 1},
    {"_Znwm*", run_malloc, 1},
    {"_Znam*", run_malloc, 1},
    {"aligned_alloc", run_malloc, 2, 1},
    {"memalign", run_malloc, 2, 1},
    {"mmap", run_mmap, 2},
    {"calloc", run_calloc, 2},
    {"realloc", run_realloc, 2},
    {"posix_memalign", run_posix_memalign, 3},
    {"free", run_free, 1},
    {"_ZdlPv*", run_free, 1},
    {"_ZdaPv*", run_free, 1},
    {"llvm.memcpy.*", run_memcpy, 3},
    {"llvm.memmove.*", run_memcpy, 3},
    {"memcpy", run_memcpy, 3},
    {"memmove", run_memcpy, 3},
    {"llvm.memset.*", run_memset, 3},
    {"memset", run_memset, 3},
    {"llvm.lifetime.start*", run_lifetime_start, 1},
    {"llvm.lifetime.end*", run_lifetime_end, 1},

    {"llvm.smin.*", run_extreme, 2, IS_SIGNED},
    {"llvm.smax.*", run_extreme, 2, IS_SIGNED | IS_MAXIMUM},
    {"llvm.umin.*", run_extreme, 2},
    {"llvm.umax.*", run_extreme, 2, IS_MAXIMUM},
    {"__nv_min", run_extreme, 2, IS_SIGNED},
    {"__nv_llmin", run_extreme, 2, IS_SIGNED},
    {"__nv_max", run_extreme, 2, IS_SIGNED | IS_MAXIMUM},
    {"__nv_llmax", run_extreme, 2, IS_SIGNED | IS_MAXIMUM},
    {"__nv_umin", run_extreme, 2},
    {"__nv_ullmin", run_extreme, 2},
    {"__nv_umax", run_extreme, 2, IS_MAXIMUM},
    {"__nv_ullmax", run_extreme, 2, IS_MAXIMUM},
    {"llvm.abs.*", run_abs, 1},
    {"abs", run_abs, 1},
    {"labs", run_abs, 1},
    {"__nv_abs", run_abs, 1},
    {"__nv_llabs", run_abs, 1},
    {"llvm.umul.with.overflow.i64", run_checked_multiply, 2},
    {"llvm.ctpop.*", run_count_bits, 1},
    {"llvm.ctlz.*", run_count_bits, 1},
    {"llvm.cttz.*", run_count_bits, 1},
    {"__nv_popc*", run_count_bits, 1},
    {"__nv_clz*", run_count_bits, 1},
    {"__nv_ffs*", run_count_bits, 1},
    {"llvm.expect.*", call_pass_first, 1},
    {"llvm.threadlocal.address*", call_pass_first, 1},
    {"llvm.is.constant.*", call_succeed},
    {"llvm.prefetch*", call_ignore},
    {"llvm.assume", call_ignore},
    {"llvm.invariant.*", call_ignore},
    {"llvm.stack*", call_ignore},
    {"llvm.objectsize.*", call_ignore},
    {"llvm.trap", run_exit},
    {"__assertfail", run_exit},
    {"exit", run_exit},

    {"__errno_location", run_errno},
    {"__cuda_module_ctor", call_ignore},
    {"printf", call_ignore},
    {"fprintf", call_ignore},
    {"puts", call_ignore},
    {"fputs", call_ignore},
    {"fwrite", call_ignore},
    {"sprintf", run_print_to_buffer, 1},
    {"snprintf", run_print_to_buffer, 1},
    /* Output streams. */
    {"_ZNSols*", call_pass_first, 1},
    {"_ZNSo5write*", call_pass_first, 1},
    {"_ZStlsISt11char_traits*", call_pass_first, 1},
    {"_ZStlsIcSt11char_traits*", call_pass_first, 1},
    {"_ZSt4endl*", call_pass_first, 1},
    {NULL},
};
