/* The symbolic machine. It runs each block once, in order, and merges states where control joins;
 * it runs calls in place, a kernel as one arbitrary thread, and a loop as one arbitrary iteration.
 */
#ifndef WARPSAN_CHECK_RUN_MACHINE_H
#define WARPSAN_CHECK_RUN_MACHINE_H

#include "check/run/cfg.h"
#include "check/state/entries.h"
#include "check/state/obligation.h"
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
    intmap routines, globals;
    uint32_t next_static_id, next_dynamic_id;

    /* Of one run of an entry. */
    uint64_t run_started;
    uint32_t run_first_id;
    bool is_survey;        /* kernels are left out; see ranks.c */
    const unsigned *ranks; /* of its tensors; NULL in a survey */
    term *test_parameter;  /* its address */
    unsigned section_depth;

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
    uint64_t unknown_calls; /* through pointers */
    uint64_t unknown_frees;
    intmap launched;
    VEC(object *) device_objects;
    VEC(struct configuration *) configurations;

    /* What the libraries keep, as pointers to memory, so that branches and loops carry it. */
    term *current_device, *default_stream, *capture, *error_number, *environment;
    term *random_numbers;
    term *exit_work, *thread_exit_work; /* graphs */
    size_t graph_nodes;                 /* so far, in all graphs */
    bool graphs_free;                   /* some graph has a node that frees */

    const content *device_description;
    struct host_thread *thread; /* NULL in the main one */
    VEC(object *) thread_locals;
    term *is_lost;        /* holds 1 where nothing can be judged any more */
    const char *why_lost; /* NULL as long as that is nowhere */

    object *argument_text;
    uint64_t options_read;
    intmap files, sources, string_streams;
    bool reads_errno;
} machine;

typedef struct {
    LLVMValueRef instruction;
    const char *name;
    term **arg;
    size_t count;
    int variant;       /* from the model's table entry */
    const char *roles; /* likewise */
    term *stream;      /* if a record names it, not an argument */
} call;

/* A library function, by what it does. `run` yields the result, or NULL for an unknown one. A name
 * that ends in '*' matches by prefix. */
typedef struct model {
    const char *name;
    term *(*run)(machine *m, const call *c);
    unsigned arguments; /* that it needs at least */
    int variant;
    const char *roles; /* a letter for each argument, which `run` finds them by; or NULL */
} model;

/* explore.c: runs each entry, and every kernel that it launches, for all inputs at once. Each run
 * leaves a trace of its own, which lasts. */
void explore(const program *p, entry_points entries, void (*consume)(void *context, const trace *t),
             void *context);

/* parameters.c; the array has room for two at least */
term **parameters_pass(machine *m, LLVMValueRef function);
bool takes_tensors(arena *mem, LLVMValueRef function);

/* ranks.c */
typedef struct {
    const unsigned *ranks;    /* one for each tensor */
    const unsigned *expected; /* those that the operator seems to be meant for; NULL if these are */
} rank_choice;

typedef struct {
    VEC(rank_choice) each;
    bool has_more; /* than are run */
} rank_choices;

rank_choices ranks_choose(arena *mem, const trace *survey);

/* flow.c */
/* Runs the blocks of a loop once, or of the function if `l` is NULL. */
void run_region(machine *m, const loop *l, edge entry, edges *back, edges *out);
edge edges_merge(machine *m, edges all, size_t value_count); /* consumes them */
/* For models: what runs between the two takes effect only where the condition holds. If that is
 * plainly nowhere, branch_enter yields false and there is nothing to leave. */
typedef struct {
    state before;
    term *condition;
} branch;
bool branch_enter(machine *m, term *condition, branch *out);
void branch_leave(machine *m, const branch *b);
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
term *library_variable(machine *m, const char *name); /* its address; NULL if nothing names it */

/* float.c */
unsigned float_bits(LLVMTypeRef type); /* 0 unless it is float or double */
term *float_convert(term *value, unsigned from_bits, unsigned bits);
term *float_constant(double value, LLVMTypeRef type);
term *float_operator(machine *m, LLVMOpcode op, LLVMValueRef instruction);

/* call.c */
const model *model_named(const model *table, const char *name); /* or NULL */
bool is_in_namespace(const char *mangled, const char *name);
routine *routine_of(machine *m, LLVMValueRef function);
term *reference_bytes(LLVMValueRef call_instruction,
                      unsigned index); /* NULL if it is no reference */
term *run_call(machine *m, LLVMValueRef instruction);
void call_back(machine *m, term *function, term **arguments, size_t count);
term *call_unknown(machine *m, const call *c); /* writes what its arguments point to */
void call_write_through(machine *m, const call *c, size_t index);
term *call_written_bytes(machine *m, const call *c, size_t index); /* NULL for the whole object */
term *call_ignore(machine *m, const call *c);
term *call_succeed(machine *m, const call *c); /* yields 0 */
term *call_yield_variant(machine *m, const call *c);
term *call_pass_first(machine *m, const call *c);
term *call_unsigned(const call *c, size_t index);
term *call_signed(const call *c, size_t index);
const char *call_result_name(machine *m, const call *c);
term *call_role(const call *c, char role); /* unsigned; NULL if no argument has it */

/* access.c */
const site *site_here(machine *m);
object *object_create(machine *m, object_kind kind, term *size, const content *initial);
term *handle_create(machine *m); /* the address of new memory of a library's own, all zero */
term *memory_load(machine *m, term *pointer, uint64_t size_bytes);
term *load_size(machine *m, term *record, size_t offset_bytes);
term *load_unsigned(machine *m, term *record, size_t offset_bytes);
term *memory_peek(machine *m, term *pointer, uint64_t size_bytes); /* as the kernel found it */
void memory_store(machine *m, term *pointer, uint64_t size_bytes, term *value);
void memory_copy(machine *m, term *to, term *from, term *size);
void memory_fill(machine *m, term *to, term *size, const content *with); /* NULL size: all of it */
void memory_release(machine *m, object *o, term *guard);
void memory_maybe_release(machine *m, object *o, const char *why);
void memory_forget(machine *m, object *o, const char *why);
void memory_free(machine *m, term *pointer, const char *function, unsigned kinds);
void require_access(machine *m, access_kind access, term *pointer, term *size,
                    const char *function);
void require_unknown(machine *m, const char *why);
void give_up(machine *m, const char *why); /* all that follows on this path is unknown */

/* naming.c */
void name_from_debug_records(machine *m, LLVMValueRef instruction);
const char *name_of_destination(machine *m, LLVMValueRef pointer); /* or NULL */
void name_stored_value(machine *m, term *value, LLVMValueRef pointer);
void name_value(term *value, const char *name);

/* launch.c */
typedef struct configuration {
    term *packed[4]; /* the grid and the block, each as x and y, then z */
    term *shared_bytes, *stream;
} configuration;

void run_barrier(machine *m);
void forget_device_memory(machine *m, const char *why);
void run_kernel(machine *m, LLVMValueRef kernel, configuration shape, terms arguments);

#endif
