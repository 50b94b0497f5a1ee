/* Where unwritten values may go in a program, once some of its loads may give them.
 *
 * A register's *taint* has a bit for each of its bits that is unwritten. Moves pass it on. An
 * operation that computes with it *uses* it. But compilers compute values that a later select
 * drops, so a use is reported at once only if its result is sure to take effect. Any other is
 * *deferred*: its result is tainted, and the use is reported if that is stored, or decides an
 * address or a branch. */
#ifndef WARPSAN_INSTRUMENT_INITCHECK_FLOW_H
#define WARPSAN_INSTRUMENT_INITCHECK_FLOW_H

#include "analysis/program.h"

typedef enum {
    FLOW_ENDS,   /* its results are written, whatever it is given */
    FLOW_COPIES, /* each bit stays in its place, as in `not` */
    FLOW_MOVES,  /* the same instruction moves the taints */
    FLOW_MASKS,  /* `and` and `or`, where a written bit can decide the result */
    FLOW_COMPUTES,
    FLOW_LOADS,
    FLOW_STORES,
} flow_kind;

/* Masks have a bit for each operand. */
typedef struct {
    flow_kind kind;
    uint32_t moved;
    uint32_t used;     /* perhaps deferred */
    uint32_t demanded; /* used at once, as an address is */
    bool keeps_all;    /* no bit of a moved operand is dropped */
} flow;

flow flow_of(const ptx_instr *instr);

/* Whether it is a whole register of a width that has taints. */
bool can_be_tainted(const ptx_operand *x);

/* The parts of a vector, a pair or an address; or else the operand itself. */
#define EACH_PART(part, x)                                     \
    for (ptx_operand * (part) = (x)->count ? (x)->items : (x); \
         (part) < ((x)->count ? (x)->items + (x)->count : (x) + 1); (part)++)

/* Each part of the operands that a mask names. The body must not break. */
#define EACH_CHOSEN(part, instr, mask)                                 \
    for (uint32_t i_ = 0; i_ < MIN((instr)->operand_count, 32U); i_++) \
        if ((mask) >> i_ & 1)                                          \
            EACH_PART (part, &(instr)->operands[i_])

typedef struct {
    size_t register_count;
    bool *is_tainted;   /* by register: whether it ever may be */
    bool *is_deferred;  /* by instruction */
    const site **sites; /* by instruction: its first; or NULL */
    bool takes_taints, returns_taints;
} routine_flow;

typedef struct {
    routine_flow *routines;
    bool *stores_taint; /* by site */
    bool crosses_calls;
    bool loses_taints; /* matrix instructions, which are not followed, may be given some */
} program_flow;

/* `is_watched` tells, by site, where memory may be unwritten. NULL if the program is too large. */
program_flow *flow_analyse(arena *mem, const program *p, const uint8_t *is_watched);

/* certainty.c. By instruction: whether all of its result is sure to take effect. NULL likewise. */
bool *find_certain_results(arena *mem, const routine *r);

/* The call that a .param variable of an instruction is an argument of, and which; or NULL. */
ptx_instr *call_of_argument(const ptx_instr *instr, const ptx_symbol *variable, uint32_t *index);

#endif
