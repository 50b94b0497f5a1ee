/* Read-modify-write operations on host memory, for atom, red and reducing copies. */
#ifndef WARPSAN_CPU_EXEC_ATOMIC_H
#define WARPSAN_CPU_EXEC_ATOMIC_H

#include "cpu/exec/decode.h"

typedef enum {
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_INC,
    ATOMIC_DEC,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_EXCH,
    ATOMIC_CAS,
} atomic_op;

/* Rejects the instruction if it names no operation, or if its type has no atomics. */
atomic_op modifier_atomic(decoder *dc);

typedef struct {
    atomic_op op;
    ptx_type type;
    bool is_shared; /* then only this worker can see it, and f32 sums keep subnormal numbers */
    bool is_float;  /* the operation is arithmetic on floats */
} atomic_form;

static inline atomic_form atomic_form_of(const uop *u, bool is_shared)
{
    atomic_form form = {(atomic_op)u->mode, (ptx_type)u->type, is_shared};
    form.is_float = form.op <= ATOMIC_MAX && ptx_type_classify(form.type) == CLASS_FLOAT;
    return form;
}

/* Returns the old value. Only ATOMIC_CAS uses `c`. */
uint64_t atomic_apply(atomic_form form, void *at, uint64_t b, uint64_t c);

#endif
