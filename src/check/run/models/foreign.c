/* Calls into code that is not followed. What such code may do depends on whose it is. It counts as
 * an unknown access if it could touch device memory, and what it may have written or freed is
 * opaque from then on. */
#include "check/run/models/models.h"

#include "report/diagnose/demangle.h"

#include <ctype.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>

/* The objects that some values lead to, through memory and through the code of functions. */
typedef struct {
    machine *m;
    intmap seen, parts_seen;
    VEC(object *) objects;
    intmap only_read;
    bool has_device_memory, has_unknown_pointer;
    bool calls_cuda, calls_free, calls_reset;
} reach;

static bool first_visit(reach *r, const void *thing)
{
    if (intmap_get(&r->seen, (uintptr_t)thing))
        return false;
    intmap_put(&r->seen, (uintptr_t)thing, r);
    return true;
}

static bool is_device_memory(const object *o)
{
    return (!o->on_host && !o->is_constant) || o->registration;
}

/* The host and the device each free only their own allocations. */
static bool can_free(const machine *m, const object *o)
{
    if (m->launch)
        return o->kind == OBJECT_HEAP && !o->on_host;
    return o->kind == OBJECT_DEVICE || o->kind == OBJECT_MANAGED || o->kind == OBJECT_PINNED;
}

static bool is_cuda_call(const char *name)
{
    if (text_starts_with(name, "cuda"))
        return isupper((unsigned char)name[strlen("cuda")]);
    return text_starts_with(name, "cu") && isupper((unsigned char)name[strlen("cu")]);
}

/* Libraries that work on buffers which stay the program's. */
static bool is_vendor_call(const char *name)
{
    static const char *const prefixes[] = {"cublas",   "cudnn",    "cudss",    "cufft", "curand",
                                           "cusolver", "cusparse", "cutensor", "nccl",  "npp",
                                           "nvjpeg",   "nvcomp",   "nvml",     "nvrtc", "MPI_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static bool is_standard_call(const char *name)
{
    static const char *const prefixes[] = {"llvm.", "_ZSt",           "_ZNS",
                                           "_ZNKS", "_ZN9__gnu_cxx",  "_Zd",
                                           "__cxa", "__dynamic_cast", "omp_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    /* The mathematical library leads to the C library too. */
    static void *libraries;
    libraries = libraries ? libraries : dlopen(LIBM_SO, RTLD_LAZY);
    return dlsym(libraries, name);
}

static void reach_object(reach *r, object *o, bool is_written);

static void reach_value(reach *r, term *value)
{
    terms parts = {0};
    term_collect(value, 0, &r->parts_seen, &parts);
    VEC_EACH (part, parts) {
        if ((*part)->op == T_ADDRESS)
            reach_object(r, (*part)->object, true);
        else if ((*part)->op == T_VAR && (*part)->flags & HAS_POINTER && (*part)->symbol->origin)
            reach_value(r, (*part)->symbol->origin);
    }
    VEC_FREE(parts);
}

static void reach_constant(reach *r, LLVMValueRef constant, bool is_written)
{
    if (LLVMIsAGlobalValue(constant)) {
        reach_object(r, global_object(r->m, constant), is_written);
        LLVMValueRef linked = program_resolve(r->m->program, constant);
        constant = LLVMIsAGlobalVariable(linked) ? LLVMGetInitializer(linked) : NULL;
        if (constant && first_visit(r, linked))
            reach_constant(r, constant, true);
        return;
    }
    for (int i = 0; i < LLVMGetNumOperands(constant); i++)
        if (LLVMIsAConstant(LLVMGetOperand(constant, (unsigned)i)))
            reach_constant(r, LLVMGetOperand(constant, (unsigned)i), is_written);
}

static void reach_code(reach *r, LLVMValueRef function)
{
    const char *name = ir_name(function);
    if (is_cuda_call(name) || is_vendor_call(name)) {
        r->calls_cuda = true;
        r->calls_free |= strstr(name, "Free") != NULL;
        r->calls_reset |= strstr(name, "Reset") || strstr(name, "CtxDestroy");
    }
    if (LLVMIsDeclaration(function) || routine_of(r->m, function)->model)
        return;
    LLVMValueRef kernel = program_device_twin(r->m->program, function);
    if (kernel)
        reach_object(r, global_object(r->m, kernel), true);
    IR_EACH_BLOCK (b, function) {
        IR_EACH_INSTRUCTION (instruction, b) {
            for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
                LLVMValueRef operand = LLVMGetOperand(instruction, (unsigned)i);
                if (LLVMIsAConstant(operand))
                    reach_constant(r, operand, !LLVMIsALoadInst(instruction));
            }
        }
    }
}

static void reach_object(reach *r, object *o, bool is_written)
{
    if (is_written)
        intmap_remove(&r->only_read, o->id + 1);
    if (!first_visit(r, o))
        return;
    if (o->function) {
        reach_code(r, o->function);
        return;
    }
    if (!is_written)
        intmap_put(&r->only_read, o->id + 1, o);
    VEC_PUSH(NULL, r->objects, o);
    r->has_device_memory |= is_device_memory(o);
    terms held = {0};
    content_values(memory_get(r->m->now.memory, o).content, &r->seen, &held);
    VEC_EACH (value, held)
        reach_value(r, *value);
    VEC_FREE(held);
}

static void reach_free(reach *r)
{
    intmap_free(&r->seen);
    intmap_free(&r->parts_seen);
    intmap_free(&r->only_read);
    VEC_FREE(r->objects);
}

static bool is_pointer_argument(const call *c, size_t index)
{
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(c->instruction, (unsigned)index));
    return c->arg[index]->flags & HAS_POINTER || LLVMGetTypeKind(type) == LLVMPointerTypeKind;
}

static reach reach_of_arguments(machine *m, const call *c)
{
    reach r = {m};
    for (size_t i = 0; i < c->count; i++) {
        term *given = c->arg[i], *extent = call_written_bytes(m, c, i);
        r.has_unknown_pointer |=
            is_pointer_argument(c, i) && !(given->flags & HAS_POINTER) && !term_is_const(given);
        /* A field too small for a pointer does not lead to the rest of its struct. */
        targets all = pointer_targets(given, m->now.path);
        bool is_small_field = extent && extent->value < (wide)sizeof(void *) && all.count == 1 &&
                              all.at[0].object && all.at[0].object->on_host;
        VEC_FREE(all);
        if (!is_small_field)
            reach_value(&r, given);
    }
    return r;
}

static const char *about_pointers(machine *m, const call *c)
{
    return arena_printf(m->mem, "what %s does with its pointers",
                        demangle_qualified(m->mem, c->name));
}

/* Code that was once given a buffer may have kept it, as in a descriptor. */
static void write_lent_memory(machine *m, const work *w)
{
    require_unknown(m, w->name);
    m->stray_write = true;
    VEC_EACH (o, m->device_objects)
        if ((*o)->is_lent)
            memory_forget(m, *o, w->name);
}

static void lend(machine *m, const reach *r, const char *why)
{
    VEC_EACH (o, r->objects)
        (*o)->is_lent |= is_device_memory(*o);
    work w = {write_lent_memory, why};
    write_lent_memory(m, &w);
    if (!m->launch)
        work_add_if_capturing(m, w);
}

/* It may write all that it reaches. With `may_free` it may free that, too. */
static void disturb(machine *m, const reach *r, const char *why, bool may_free)
{
    VEC_EACH (each, r->objects) {
        object *o = *each;
        if (!intmap_get(&r->only_read, o->id + 1) && !o->is_handle)
            memory_forget(m, o, why);
        if (may_free && can_free(m, o))
            memory_maybe_release(m, o, why);
    }
    if (r->calls_reset)
        maybe_free_device_memory(m, why);
}

/* A mathematical function gives one answer for the same numbers. NULL if it is no such function. */
static term *call_mathematical(machine *m, const call *c)
{
    bool has_float = false;
    for (size_t i = 0; i < c->count; i++) {
        if (is_pointer_argument(c, i))
            return NULL;
        has_float |= type_is_float(LLVMTypeOf(LLVMGetOperand(c->instruction, (unsigned)i)));
    }
    /* Among those are the ones that exchange values with other threads. */
    if (!has_float || text_starts_with(c->name, "llvm.nvvm."))
        return NULL;
    unsigned bits = type_bits(LLVMTypeOf(c->instruction));
    const char *name = m->launch ? arena_printf(m->mem, "%s on the device", c->name) : c->name;
    return term_apply(name, c->arg, c->count, SYM_OPAQUE,
                      bits ? range_of_type(bits, bits > 1) : RANGE_ALL,
                      "floating-point arithmetic");
}

/* The C and C++ libraries write only what they are given, but may call back. */
static term *call_standard(machine *m, const call *c)
{
    reach r = {m};
    for (size_t i = 0; i < c->count; i++) {
        targets all = pointer_targets(c->arg[i], m->now.path);
        VEC_EACH (t, all)
            if (t->object && t->object->function)
                reach_object(&r, t->object, true);
        VEC_FREE(all);
    }
    static const char why[] = "a function that a library calls back";
    if (r.calls_cuda)
        lend(m, &r, why);
    disturb(m, &r, why, r.calls_free);
    reach_free(&r);
    call_unknown(m, c);
    if (m->reads_errno && !text_starts_with(c->name, "llvm."))
        memory_forget(m, m->error_number->object, "errno");
    bool is_of_threads = text_starts_with(c->name, "pthread_") && !strstr(c->name, "try");
    if (is_of_threads && type_bits(LLVMTypeOf(c->instruction)) == 32)
        return term_const(0);
    return call_mathematical(m, c);
}

/* Handles are opaque, and so are the buffers that were lost track of; only the name tells whether
 * it does any work. */
static bool is_housekeeping(const char *name)
{
    static const char *const verbs[] = {"Create", "Destroy", "Get",  "Set",      "Plan",
                                        "Init",   "Group",   "Comm", "Finalize", "Barrier",
                                        "Wtime",  "nvml",    "nvrtc"};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strstr(name, verbs[i]))
            return true;
    return false;
}

static term *call_vendor(machine *m, const call *c)
{
    reach r = reach_of_arguments(m, c);
    bool may_have_buffer = !is_housekeeping(c->name) && !text_starts_with(c->name, "MPI_");
    if (r.has_device_memory || (may_have_buffer && r.has_unknown_pointer))
        lend(m, &r, about_pointers(m, c));
    reach_free(&r);
    for (size_t i = 0; i < c->count; i++)
        if (c->arg[i]->op != T_ADDRESS || !c->arg[i]->object->is_handle)
            call_write_through(m, c, i);
    return type_bits(LLVMTypeOf(c->instruction)) == 32 ? term_const(0) : NULL;
}

/* A call of CUDA's that is in no table may launch, write or free anything. */
static term *call_unlisted(machine *m, const call *c)
{
    const char *why = arena_printf(m->mem, "%s, which is not modelled", c->name);
    reach r = reach_of_arguments(m, c);
    lend(m, &r, why);
    disturb(m, &r, why, false);
    reach_free(&r);
    call_unknown(m, c);
    forget_device_memory(m, why);
    maybe_free_device_memory(m, why);
    m->graphs_free = true;
    return term_const(0);
}

static term *call_other(machine *m, const call *c)
{
    const char *why = about_pointers(m, c);
    reach r = reach_of_arguments(m, c);
    if (m->launch || r.has_device_memory || r.has_unknown_pointer || r.calls_cuda)
        lend(m, &r, why);
    disturb(m, &r, why, true);
    reach_free(&r);
    return call_unknown(m, c);
}

/* Whether a built-in function of the device only computes. Textures come as integers. */
static bool only_computes(const call *c)
{
    static const char *const with_handles[] = {"llvm.nvvm.tex", "llvm.nvvm.tld4", "llvm.nvvm.su",
                                               "llvm.nvvm.wgmma", "llvm.nvvm.tcgen05"};
    for (size_t i = 0; i < COUNT_OF(with_handles); i++)
        if (text_starts_with(c->name, with_handles[i]))
            return false;
    for (size_t i = 0; i < c->count; i++)
        if (LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(c->instruction, (unsigned)i))) ==
            LLVMPointerTypeKind)
            return false;
    return text_starts_with(c->name, "llvm.") || text_starts_with(c->name, "__nv") ||
           text_starts_with(c->name, "_ZL");
}

term *call_without_body(machine *m, const call *c)
{
    if (m->launch)
        return only_computes(c) ? call_mathematical(m, c) : call_other(m, c);
    if (is_cuda_call(c->name))
        return call_unlisted(m, c);
    if (is_vendor_call(c->name))
        return call_vendor(m, c);
    return is_standard_call(c->name) ? call_standard(m, c) : call_other(m, c);
}

/* A library's own recursion, as in a tree, leaves the program's memory alone. */
term *call_abandoned(machine *m, const call *c, LLVMValueRef function, const char *why)
{
    if (m->launch || routine_of(m, function)->is_user_code ||
        program_reaches(m->program, function, "cu")) {
        reach r = reach_of_arguments(m, c);
        reach_object(&r, global_object(m, function), true);
        if (m->launch || r.calls_cuda)
            lend(m, &r, why);
        disturb(m, &r, why, m->launch || r.calls_free);
        reach_free(&r);
    }
    return call_unknown(m, c);
}

static bool is_address_taken(LLVMValueRef function)
{
    IR_EACH_USE (use, function) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!ir_is_call(user) || LLVMGetCalledValue(user) != function)
            return true;
    }
    return false;
}

/* It may be any function of the right type whose address the program takes. */
term *call_unknown_pointer(machine *m, const call *c)
{
    static const char why[] = "a call through an unknown pointer";
    bool is_users = m->launch || m->frame->routine->is_user_code;
    m->unknown_calls++;
    LLVMTypeRef type = LLVMGetCalledFunctionType(c->instruction);
    reach r = is_users ? reach_of_arguments(m, c) : (reach){m};
    VEC_EACH (module, m->program->modules[m->launch ? SIDE_DEVICE : SIDE_HOST]) {
        IR_EACH_FUNCTION (function, *module) {
            bool fits = LLVMGlobalGetValueType(function) == type && !LLVMIsDeclaration(function) &&
                        !program_device_twin(m->program, function) && is_address_taken(function);
            if (fits && (is_users || program_reaches(m->program, function, "cu")))
                reach_object(&r, global_object(m, function), true);
        }
    }
    for (size_t i = 0; r.calls_cuda && i < c->count; i++)
        reach_value(&r, c->arg[i]);
    if (is_users || r.calls_cuda)
        lend(m, &r, why);
    disturb(m, &r, why, is_users || r.calls_free);
    /* What it frees may come from an object that is as unknown as it is. */
    if (r.calls_free)
        maybe_free_device_memory(m, why);
    reach_free(&r);
    return call_unknown(m, c);
}
