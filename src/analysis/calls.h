/* How values cross a call: through .param variables, which one side stores and the other loads. */
#ifndef WARPSAN_ANALYSIS_CALLS_H
#define WARPSAN_ANALYSIS_CALLS_H

#include "analysis/ssa.h"

enum { RESULT_INDEX = -1, POINTER_BYTES = 8 };

/* The .param variable that a load or a store names; or NULL. */
ptx_symbol *parameter_accessed(const ptx_instr *instr, ptx_op op);

/* By parameter: whether the function does nothing but load it. One that takes a parameter's address
 * may write it. */
bool *find_loaded_parameters(arena *mem, const ptx_function *f);

/* Steps back through the instructions that may prepare a call. NULL after the first of them. */
ptx_instr *preparation_before(const ptx_instr *instr);

/* The variable that holds an argument of a call, or its result; NULL if it is in none. */
ptx_symbol *variable_of_call(const ptx_instr *call, int index);

/* The call whose result a load reads; or NULL. */
ptx_instr *call_of_result(const ptx_instr *load);

typedef struct {
    int64_t offset_bytes;
    unsigned size_bytes;
} byte_range;

/* Whether a store, whose address is `start_bytes` into some variable, writes any of these bytes. */
bool store_overlaps(const ptx_instr *store, int64_t start_bytes, byte_range bytes);
/* The operand that it always writes to just these; or NULL. */
ptx_operand *stored_operand(const ptx_instr *store, int64_t start_bytes, byte_range bytes);

/* What a call passes in these bytes of an argument; NULL unless that is one whole operand. */
ptx_operand *passed_operand(const ptx_instr *call, int index, byte_range bytes);

#endif
