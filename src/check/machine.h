/* The symbolic machine. It runs each block once, in order, and merges states where control joins;
 * it runs calls in place, a kernel as one arbitrary thread, and a loop as one arbitrary iteration.
 */
#ifndef WARPSAN_CHECK_MACHINE_H
#define WARPSAN_CHECK_MACHINE_H

#include "check/cfg.h"
#include "check/obligation.h"
#include "front/ir.h"

typedef struct {
    const path *path;
    const memory *memory;
} state;

/* Control on its way to a block, with the values of that block's phis; or out of the function,
 * with the result. */
typedef struct {
    block *to;
    state state;
    term **values;
} edge;

typedef VEC(edge) edges;

typedef struct {
    LLVMValueRef ir;
    cfg *graph;
    LLVMTargetDataRef layout;
    bool is_user_code;
    const struct model *model;
    unsigned active; /* calls of it in progress */
} routine;

typedef struct {
    routine *routine;
    term **values;
    const site *caller;
    VEC(object *) locals;
} activation;

typedef struct {
    const program *program;
    arena *mem;
    trace *trace;
    intmap routines, globals, properties;
    uint32_t next_static_id, next_dynamic_id;

    state now;
    bool alive; /* false once the current path has ended */
    activation *frame;
    LLVMValueRef instruction;
    uint64_t time;    /* instructions so far */
    uint64_t endings; /* paths that ended inside a call */
    unsigned depth, invariant_searches;
    unsigned loops;    /* around this point */
    unsigned probing;  /* those of them whose accesses will be thrown away */
    unsigned unrolled; /* how many copies of this point unrolling makes */

    launch *launch; /* the running kernel, or NULL */
    state at_launch;
    intmap published; /* contents that already allow for all threads */
    uint32_t kernel_first_id, kernel_first_object;
    bool stray_write; /* the kernel wrote through a pointer that is not understood */
    uint64_t launches;
    intmap launched;
    VEC(object *) device_objects;
    VEC(struct configuration *) configurations;

    object *argument_text;
    uint64_t options_read;
    strmap named_options;

} machine;

typedef struct {
    LLVMValueRef instruction;
    const char *name;
    term **arg;
    size_t count;
    int variant; /* from the model's table entry */
} call;

/* A library function, by what it does. `run` yields the result, or NULL for an unknown one. A name
 * that ends in '*' matches by prefix. */
typedef struct model {
    const char *name;
    term *(*run)(machine *m, const call *c);
    unsigned arguments; /* that it needs at least */
    int variant;
} model;

extern const model libc_models[], input_models[], cuda_models[], device_models[], float_models[];

/* flow.c */
/* Runs the blocks of a loop once, or of the function if `l` is NULL. */
void run_region(machine *m, const loop *l, edge entry, edges *back, edges *out);
edge edges_merge(machine *m, edges all, size_t value_count);           /* consumes them */
LLVMTypeRef parameter_by_value(LLVMValueRef function, unsigned index); /* or NULL */
term *run_function(machine *m, routine *r, term **arguments, size_t count);

/* loop.c */
void run_loop(machine *m, const loop *l, edge entry, edges *out);

/* instruction.c */
term *value_of(machine *m, LLVMValueRef value);
void value_set(machine *m, LLVMValueRef value, term *t);
term *run_instruction(machine *m, LLVMValueRef instruction);
term *run_operator(machine *m, LLVMOpcode op, LLVMValueRef value);
term *unknown_value(machine *m, LLVMTypeRef type, const char *why, const term *from);
unsigned type_bits(LLVMTypeRef type);
uint64_t type_bytes(const machine *m, LLVMTypeRef type);
bool type_is_float(LLVMTypeRef type);

/* constant.c */
term *constant_value(machine *m, LLVMValueRef constant);
object *global_object(machine *m, LLVMValueRef global);

/* float.c */
term *float_constant(double value, LLVMTypeRef type);
term *float_operator(machine *m, LLVMOpcode op, LLVMValueRef instruction);

/* call.c */
routine *routine_of(machine *m, LLVMValueRef function);
term *reference_bytes(LLVMValueRef call_instruction,
                      unsigned index); /* NULL if it is no reference */
term *run_call(machine *m, LLVMValueRef instruction);
term *call_through_pointer(machine *m, term *pointer, call *c);
term *call_unknown(machine *m, const call *c);
term *call_ignore(machine *m, const call *c);
term *call_succeed(machine *m, const call *c); /* yields 0 */
term *call_pass_first(machine *m, const call *c);
term *call_unsigned(const call *c, size_t index);
term *call_signed(const call *c, size_t index);

/* access.c */
const site *site_here(machine *m);
object *object_create(machine *m, object_kind kind, term *size, const content *initial);
term *memory_load(machine *m, term *pointer, uint64_t size_bytes);
term *memory_peek(machine *m, term *pointer, uint64_t size_bytes); /* as the kernel found it */
void memory_store(machine *m, term *pointer, uint64_t size_bytes, term *value);
void memory_copy(machine *m, term *to, term *from, term *size);
void memory_fill(machine *m, term *to, term *size, const content *with); /* NULL size: all of it */
void memory_release(machine *m, object *o, term *guard);
void memory_free(machine *m, term *pointer, const char *function, unsigned kinds);
void require_access(machine *m, access_kind access, term *pointer, term *size,
                    const char *function);
void require_unknown(machine *m, const char *why);

/* naming.c */
void name_from_debug_records(machine *m, LLVMValueRef instruction);
const char *name_of_destination(machine *m, LLVMValueRef pointer); /* or NULL */
void name_stored_value(machine *m, term *value, LLVMValueRef pointer);
void name_value(term *value, const char *name);

/* launch.c */
typedef struct configuration {
    term *packed[4]; /* the grid and the block, each as x and y, then z */
    term *shared_bytes;
} configuration;

void run_launch(machine *m, term *function, configuration shape, term *argument_array);
void run_barrier(machine *m);
void forget_device_memory(machine *m, const char *why);

/* library.c */
const model *library_model(machine *m, LLVMValueRef function); /* or NULL */
/* Whether it can call, or pass on, an external function whose name has the prefix. */
bool function_reaches(machine *m, LLVMValueRef function, const char *prefix);

/* cuda.c */
term *device_property(machine *m, LLVMValueRef pointer); /* NULL unless it points to a known one */

/* device.c */
term *run_assembly(machine *m, const call *c);

/* input.c */
void command_line_create(machine *m, term **argc, term **argv);

#endif
