/* Static single assignment as a view: the code keeps its registers, and each register operand is
 * told which value it reads or writes. */
#ifndef WARPSAN_ANALYSIS_SSA_H
#define WARPSAN_ANALYSIS_SSA_H

#include "analysis/cfg.h"

typedef enum {
    VALUE_ENTRY,  /* what the register holds when the function starts */
    VALUE_RESULT, /* written by `instr` */
    VALUE_PHI,
} ssa_kind;

typedef struct ssa_value {
    uint32_t id; /* a value's inputs have lower ids, except along back edges */
    ssa_kind kind;
    ptx_symbol *reg;
    block *block;
    uint32_t use_count;

    ptx_instr *instr;
    unsigned lane;                  /* its position in a vector or pair of results */
    bool is_clobber;                /* written in a way that the opcode table cannot describe */
    struct ssa_value *previous;     /* what stays if the instruction's guard is false; or NULL */
    const struct ssa_value *source; /* if it is a plain move: see ssa_skip_moves */

    struct ssa_value **inputs; /* of a phi: one for each of block->preds */
} ssa_value;

typedef struct {
    VEC(ssa_value *) values; /* by id; 0 is NULL */
} ssa;

bool ssa_build(arena *mem, ptx_function *f, const cfg *g, analysis_budget *budget, ssa *out);

/* NULL unless the operand is a whole register that was there when the view was built. */
static inline ssa_value *ssa_of(const ssa *s, const ptx_operand *x)
{
    return x->kind == OPND_REG && !x->name ? s->values.at[x->ssa] : NULL;
}

/* The instruction that always computes `v`; NULL for a phi, a guarded write or a clobber. */
static inline const ptx_instr *ssa_definition(const ssa_value *v)
{
    return v && v->kind == VALUE_RESULT && !v->previous && !v->is_clobber ? v->instr : NULL;
}

/* Follows plain moves between registers back to their source. */
static inline const ssa_value *ssa_skip_moves(const ssa_value *v)
{
    return v && v->source ? v->source : v;
}

#endif
