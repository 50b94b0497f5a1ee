/* What the tracer does at each instruction, so that every access knows the value of its root.
 *
 * Each call has a row for each root that may reach global memory, and for each register through
 * which roots merge. Row 0 stays zero, and stands for no root. */
#ifndef WARPSAN_PROFILE_TRACER_PLAN_H
#define WARPSAN_PROFILE_TRACER_PLAN_H

#include "cpu/exec/observer.h"

typedef uint64_t root_row[EXEC_LANES];

typedef enum {
    MOVE_LOAD,   /* the watched register holds a new root: GPUArmor puts a LOADMETA here */
    MOVE_COPY,   /* from the row `from` */
    MOVE_SELECT, /* from `from` where the watched predicate is true, and else from `otherwise` */
} move_kind;

/* The note of a watch. */
typedef struct {
    move_kind kind;
    uint32_t to, from, otherwise;
} root_move;

/* The note of a probe. */
typedef struct {
    VEC(root_move) copies; /* to make first, also in lanes whose guard is false */
    bool is_instruction;   /* and not a declaration */
    bool is_hinted;        /* LMI marks it as pointer arithmetic */
    uint32_t root;         /* the row of its global address */
} instr_plan;

const exec_study *plan_function(arena *mem, ptx_function *f);

#endif
