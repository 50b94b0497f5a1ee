/* Symbolic memory: objects, the history of each one's bytes, and snapshots that share structure. */
#ifndef WARPSAN_CHECK_STATE_MEMORY_H
#define WARPSAN_CHECK_STATE_MEMORY_H

#include "channel/finding.h"
#include "check/state/path.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

/* A call stack. In a kernel it goes on into the host code that launched it. */
typedef struct site {
    LLVMValueRef instruction;
    const struct site *caller;
    bool in_user_code;
} site;

typedef struct content content;

typedef struct object {
    uint32_t id;
    object_kind kind;
    bool on_host;   /* ordinary host memory, or a function */
    bool is_lent;   /* code that is not followed has been given it, and may still write it */
    bool is_handle; /* a stream, an event or a graph */
    bool is_tensor_record;
    bool is_constant;
    bool is_in_collection; /* its address has been stored in an array, a struct or the heap */
    bool racy;             /* the running kernel's other threads may write it */
    const char *name;
    unsigned name_depth; /* of the call that named it */
    term *address;
    term *size; /* NULL if unknown */
    const site *allocated;
    LLVMValueRef function;
    const char *text;                     /* of a string literal */
    term *device;                         /* whose reset frees it; or NULL */
    struct object *registration;          /* of host memory: holds the range that kernels may use */
    const struct work *work;              /* that it stands for in a graph */
    const struct finished_thread *thread; /* whose handle it is */
    const struct array_shape *array;      /* if it is a CUDA array */
    struct tensor *tensor; /* the argument whose elements it holds, or a copy of them */
    const content *initial;
    uint64_t read_at; /* the time at which an integer was last loaded from it */
} object;

/* A part of an object that a pointer must stay in. */
typedef struct window {
    object_kind kind; /* a field or a partition */
    const char *name;
    term *pointer; /* to its start */
    term *size;    /* NULL for a partition, which ends where the next one starts */
    const void *scope;
    struct launch *launch;
    LLVMTypeRef type; /* that it is loaded as, or NULL */
    bool used, written, doubtful;
    bool is_swept; /* its accesses are meant to go on through the next partition */
} window;

/* One of the things that a pointer may point to. */
typedef struct {
    object *object; /* NULL if the pointer is null or not understood */
    term *offset, *guard;
    window *window;
} target;

typedef VEC(target) targets;

/* What some code did to a range of an object. */
typedef struct {
    term *offset, *size; /* NULL for anywhere */
    term *value;         /* NULL unless it was a single store */
    const path *path;
    const char *input;              /* where the data came from, if it is all fresh input */
    const struct repetition *inner; /* the loop that repeats the store, or NULL */
    term *guard;                    /* under which that loop makes it */
} effect;

typedef VEC(effect) effects;

/* Code that ran once for each value of `var` below `limit`. If there is an `outer` variable, it
 * ran that often for each of its values too. */
typedef struct repetition {
    term *var, *limit;
    term *outer, *outer_limit;
    uint32_t first_id;     /* symbols from this one on are new in each run */
    const path *path;      /* at the start of a run */
    const path *completed; /* at its end, if all runs get there; else as `path` */
    term *count;           /* what `limit` comes to, unless that is negative; or NULL */
} repetition;

/* A condition that a loop tested of the element `index` in each iteration that it completed. */
typedef struct screening {
    repetition loop;
    term *index, *condition;
    uint64_t time; /* at which the loop started */
    struct screening *next;
} screening;

/* content.c */
typedef term *(*content_reader)(void *context, term *offset, uint64_t size_bytes);

const content *content_uninitialised(void);
content *content_opaque(const char *why);
content *content_input(const char *source, const char *name);
content *content_chosen(void); /* any bytes, which no witness shows */
const content *content_filled(term *byte);
const content *content_computed(content_reader read, void *context);
const content *content_store(const content *before, effect store);
const content *content_copy(const content *before, term *offset, term *size, const content *from,
                            term *from_offset);
const content *content_merge(term *condition, const content *a, const content *b);
term *content_load(const content *c, term *offset, uint64_t size_bytes);
/* A symbol that stands for all of its bytes, as an argument of term_apply. */
term *content_token(const content *c);
/* Appends each value that was ever stored in it, or in what it was copied from. */
void content_values(const content *c, intmap *seen, terms *out);

/* Appends, newest first, what was done between two states. `out` grows on the heap. */
void content_effects(const content *after, const content *before, effects *out);
/* The state after all runs, given the effects of one. What cannot be summed up becomes opaque. */
const content *content_repeated(const content *before, effects done, repetition runs,
                                const char *why);
/* Later loads from `placeholder` see `actual`. */
void content_redirect(content *placeholder, const content *actual);

/* repetition.c */
/* Whether `position` is a fixed stride times the run's number, plus something common to all. */
bool repetition_stride(const repetition *runs, term *position, wide *stride, term **start);
/* The number of the run in which `position` equals `wanted`; `exists` says if there is one. */
term *repetition_find(const repetition *runs, term *position, term *wanted, term **exists);
/* `t` as it was in the given run. */
term *repetition_instance(const repetition *runs, term *t, term *number);

/* screening.c */
/* Notes what a loop that started at `time` has tested of each element of an input. */
void screenings_record(repetition runs, uint64_t time);
/* Notes a condition that holds in each run, if the runs go through the command line in step. */
void screenings_add_of_text(repetition runs, term *condition, uint64_t time);

/* memory.c */
typedef struct memory memory; /* NULL is memory as the program starts */

typedef struct {
    object *object;
    const content *content;
    term *freed; /* 0, or the number of the call that freed it */
} slot;

typedef VEC(slot) slots;

enum { OBJECT_ID_FIRST_DYNAMIC = 1 << 18, OBJECT_ID_LIMIT = 1 << 21 };

slot memory_get(const memory *m, object *o);
const memory *memory_put(const memory *m, slot s);
const memory *memory_merge(term *condition, const memory *a, const memory *b);
/* Appends the slots of `after` that differ from `before`, for objects below an id. */
void memory_changes(const memory *after, const memory *before, uint32_t id_limit, slots *out);

/* pointer.c */
targets pointer_targets(term *pointer, const path *p); /* the caller frees them */
/* Applies `f` to each target, and makes the pointer's choice among the results. */
term *pointer_over_targets(term *pointer, const path *p, term *(*f)(void *context, const target *),
                           void *context);
term *pointer_untagged(term *pointer);

#endif
