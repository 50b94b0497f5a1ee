/* What a function learns from one of its callers, so that it can be proved for that call. */
#ifndef WARPSAN_PROVE_CALLS_H
#define WARPSAN_PROVE_CALLS_H

#include "prove/evaluator.h"

/* Some bytes of a callee's parameter. */
typedef struct passed_value {
    const ptx_symbol *parameter;
    int64_t offset_bytes;
    unsigned width_bytes;
    const form *value;
    const form *base; /* of the pointer's root, if that is one of `fixed`; or NULL */
    root_list fixed;
} passed_value;

typedef struct call_frame {
    const fact_list *facts;
    VEC(passed_value) values;
} call_frame;

const call_frame *describe_call(evaluator *e, const block *where, const ptx_instr *call);

/* What the caller passed, if `v` is loaded from a parameter; or NULL. */
const passed_value *find_passed(const evaluator *e, const ssa_value *v);

#endif
