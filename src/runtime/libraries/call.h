/* One call of a library, from its door until it returns. Call all of this without the lock. */
#ifndef WARPSAN_RUNTIME_LIBRARY_CALL_H
#define WARPSAN_RUNTIME_LIBRARY_CALL_H

#include "base/vec.h"
#include "runtime/core/request.h"
#include "runtime/host/copies.h"
#include "runtime/libraries/doors.h"
#include "runtime/objects/pointers.h"

/* A door, in one copy of its library: a process may hold two major versions. */
typedef struct {
    const door *door;
    signature signature;
    void *library;              /* as dlopen gives it */
    void *helpers[MAX_HELPERS]; /* NULL where this version lacks one */
    void *size_query;           /* the function whose name adds `_bufferSize`; or NULL */
} binding;

/* A number from a descriptor, for the report. */
typedef struct {
    const char *name;
    int64_t value;
} term;

enum { MAX_TERMS = 6 };

struct operand {
    const char *name;
    uint64_t address;
    access_kind access;
    extent elements;
    unsigned element_bits; /* 0 if its type is not known */
    unsigned traits;
    uint64_t pointer_count; /* if the address is that of so many pointers to such operands */

    /* It is not touched if this scalar is zero. */
    const void *factor;
    unsigned factor_bytes;

    const bound_rule *rule; /* whose arguments the report gives; or NULL */
    term terms[MAX_TERMS];  /* up to one without a name */
    size_t rank;            /* of a tensor, whose sizes and strides the report gives; or 0 */
    const int64_t *sizes, *strides;
};

typedef struct {
    host_access range;
    unsigned element_bits;
    const char *description; /* "operand A, with m = 256, k = 64 and lda = 256," */
} described_range;

typedef VEC(described_range) range_list;

typedef enum { MODE_NOT_ASKED, MODE_HOST, MODE_DEVICE } pointer_mode;

struct library_call {
    const binding *binding;
    const int64_t *values; /* by parameter */
    bool is_incomplete;    /* some operand is not understood, so its launches are guarded */
    pointer_mode mode;
    CUstream stream; /* NULL until it is needed */
    bool is_captured, has_noted_work;
    const host_stack *stack; /* likewise */

    arena *mem;          /* likewise */
    range_list faults;   /* that have yet to be reported */
    range_list captured; /* all of its operands, if it is being captured */
};

/* call.c */

/* The outermost that this thread is in; or NULL. */
library_call *call_current(void);
void call_begin(library_call *call);
void call_end(library_call *call, bool has_succeeded);

int64_t call_value(const library_call *call, const char *parameter, int64_t if_absent);
CUstream call_stream(library_call *call);
bool call_has_device_scalars(library_call *call);
const host_stack *call_stack(library_call *call);

/* For maps of handles, which two versions of a library may both give out. */
uint64_t call_key(const library_call *call, int64_t handle);

/* For a library that cannot be asked for a handle's stream. */
void call_note_stream(library_call *call);
void call_forget_stream(library_call *call);

/* Passes up to MAX_ASKED integers or pointers to a function of the library's, and yields whether it
 * succeeded. If not, the call is incomplete. */
#define ASK(call, helper, ...) \
    call_ask(call, (call)->binding->helpers[helper], (const int64_t[MAX_ASKED]){__VA_ARGS__})
#define OUT(variable) ((int64_t)(uintptr_t)(variable))
enum { MAX_ASKED = MAX_SHAPE_ARGUMENTS };

static inline bool call_ask(library_call *call, void *function, const int64_t words[MAX_ASKED])
{
    typedef int64_t word;
    int (*ask)(word, word, word, word, word, word, word, word, word, word, word, word) = function;
    const word *w = words;
    bool has_answered =
        ask && !ask(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
    call->is_incomplete |= !has_answered;
    return has_answered;
}

/* For a descriptor that is null, or holds what the table does not know. */
static inline extent call_give_up(library_call *call)
{
    call->is_incomplete = true;
    return (extent){0};
}

/* Of a workspace, from the call's size query; its arguments are all of that query's but the last.
 */
shape shape_asked;

/* operands.c */

/* Holds it to its buffer or tensor. A fault is kept for call_report_faults. Yields whether it is
 * one range of memory that can be read. */
bool call_hold(library_call *call, const operand *o);

/* A library refuses bad arguments before it touches anything, so faults are reported only when it
 * is about to launch a kernel, or has succeeded. */
void call_report_faults(library_call *call);

/* These two need the lock. The first also finds null, wild and host pointers. */
bool range_is_faulty(host_access range, object **o, finding_kind *kind);
void range_report(const char *api, const described_range *r, const host_stack *stack);

/* wording.c */
const char *describe_operand(arena *mem, const library_call *call, const operand *o);
/* `o` may be NULL. */
const char *describe_need(arena *mem, const described_range *r, const object *o);

#endif
