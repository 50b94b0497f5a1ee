/* What the machine knows of code that has no body: the tables of models, and what they share. */
#ifndef WARPSAN_CHECK_RUN_MODELS_MODELS_H
#define WARPSAN_CHECK_RUN_MODELS_MODELS_H

#include "check/run/machine.h"

extern const model libc_models[], input_models[], string_models[], thread_models[], float_models[];
extern const model command_line_models[], file_models[];
extern const model device_models[], memory_models[], copy_models[], launch_models[];
extern const model graph_models[], property_models[], query_models[];

/* clang-format off */
/* The three calls that give a node of a graph its work. */
#define GRAPH_NODE(prefix, node, suffix, run, kind, letters)                                           \
    {prefix "Add" node "Node" suffix, run, .variant = (kind), .roles = "kg--" letters},          \
    {prefix node "NodeSetParams" suffix, run, .variant = (kind), .roles = "k" letters},          \
    {prefix "Exec" node "NodeSetParams" suffix, run, .variant = (kind), .roles = "xk" letters}

/* A call of the runtime, and the one of the driver that takes the same arguments. */
#define BOTH_APIS(name, run, kind, letters)                     \
    {"cuda" name, run, .variant = (kind), .roles = (letters)},  \
    {"cu" name, run, .variant = (kind), .roles = (letters)}
/* clang-format on */

/* foreign.c: code that is not followed */
term *call_without_body(machine *m, const call *c);
term *call_abandoned(machine *m, const call *c, LLVMValueRef function, const char *why);
term *call_unknown_pointer(machine *m, const call *c);

/* graph.c */
/* What a call asks a stream or a graph to do, with all that it read from the host's memory. */
typedef struct work {
    void (*run)(machine *m, const struct work *w);
    const char *name; /* of the call */
    term **value;
    size_t count;
    LLVMValueRef kernel;
    /* Once it is in a graph. */
    activation frame;
    LLVMValueRef instruction;
    bool is_repeated; /* a loop put it there an unknown number of times */
} work;

/* Does the work now, or puts it into a graph, as the call's roles say: q a stream, g a graph to add
 * to, k the node (or where it is handed back), x an executable graph that holds a copy of it. */
void work_submit(machine *m, const call *c, work w);
void work_add(machine *m, term *graph, work w);
void work_add_if_capturing(machine *m, work w);
void graph_run(machine *m, term *graph, bool backwards);

/* launch_calls.c */
void call_host_function(machine *m, const work *w); /* the first value, with the others */

/* allocation.c */
/* A CUDA array is taken for a buffer with no padding. */
typedef struct array_shape {
    term *element_bytes, *row_bytes, *rows_per_slice;
} array_shape;

const char *api_name(machine *m, const call *c);
term *api_status(machine *m, const call *c);
void maybe_free_device_memory(machine *m, const char *why);
void allow_for_unknown_free(machine *m);
term *is_registered(machine *m, const target *t, term *size);

/* threads.c */
bool thread_is_held_up(machine *m); /* notes that it is, unless it is the main one */
void run_exit_handlers(machine *m, routine *main_routine);

/* library.c */
const model *library_model(machine *m, LLVMValueRef function); /* or NULL */

/* torch.c, test_frameworks.c; NULL for a function that is not theirs, or is followed */
const model *torch_model(machine *m, LLVMValueRef function);
const model *test_framework_model(machine *m, LLVMValueRef function);
bool is_google_test(LLVMValueRef function);
/* Sets its suite up, and yields the address of each parameter that it runs with; one at least. */
terms google_test_prepare(machine *m, LLVMValueRef body);
bool google_test_run(machine *m, LLVMValueRef body); /* with its fixture; false if not followed */

/* properties.c: fills a cudaDeviceProp, whose layout a declaration of `function` tells */
void properties_describe(machine *m, term *record, term *size_or_null, const char *function);

/* device.c */
term *lane_of(const launch *l);
void copy_on_device(machine *m, term *to, term *from, term *size, term *read_size);

/* assembly.c */
term *run_assembly(machine *m, const call *c);

/* command_line.c */
void command_line_create(machine *m);
void command_line_pass(machine *m, term **argc, term **argv);
term *text_position(const machine *m, term *letter); /* NULL unless it is a letter of those */

/* files.c */
/* Notes that a source is read. Yields `name` if that gives new input, and else NULL. */
const char *source_if_new(machine *m, term *source, const char *name);

/* strings.c */
const char *literal_at(const target *t); /* or NULL */
const char *literal_of(machine *m, term *pointer);
term *empty_text(machine *m);
/* The opaque result of a pure function of the text at `t`. */
term *text_apply(machine *m, const char *function, const target *t, range values, const char *why);
term *string_text(machine *m, term *string); /* of a std::string */

#endif
