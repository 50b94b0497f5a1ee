/* What instructions mean to the memory model (PTX ISA, "Memory Consistency Model"). */
#ifndef WARPSAN_ANALYSIS_MEMORY_MODEL_H
#define WARPSAN_ANALYSIS_MEMORY_MODEL_H

#include "analysis/program.h"

/* The system's scope is the device's, as far as one launch can tell. */
typedef enum { MODEL_BLOCK, MODEL_CLUSTER, MODEL_DEVICE } model_scope;

typedef enum {
    SYNC_NONE,
    SYNC_BLOCK,         /* a barrier of the whole block */
    SYNC_GROUP,         /* of a given number of threads */
    SYNC_GROUP_ARRIVAL, /* at such a barrier, with no wait */
    SYNC_WARP,          /* of the lanes in operand 0 */
    SYNC_COLLECTIVE,    /* an access that a warp makes as one */
    SYNC_CLUSTER_ARRIVAL,
    SYNC_CLUSTER_WAIT,
    SYNC_ARRIVAL,    /* at an mbarrier */
    SYNC_WAIT,       /* for one */
    SYNC_COMPLETION, /* an asynchronous copy or store that signals one */
    SYNC_COMMIT,     /* of a group of asynchronous copies */
    SYNC_COPY_WAIT,  /* for such groups */
    SYNC_FENCE,
    SYNC_STRONG, /* an atomic, volatile or scoped access */
    SYNC_CALL,
    SYNC_UNKNOWN,
} sync_kind;

sync_kind sync_kind_of(const ptx_instr *instr);

static inline bool is_numbered_barrier(const ptx_instr *instr)
{
    sync_kind kind = sync_kind_of(instr);
    return kind == SYNC_BLOCK || kind == SYNC_GROUP || kind == SYNC_GROUP_ARRIVAL;
}

/* Its count of threads follows, if it has one. */
static inline const ptx_operand *barrier_number(const ptx_instr *instr)
{
    return &instr->operands[ptx_operand_role(instr, 0) == DEF];
}

model_scope scope_of(const ptx_instr *instr); /* of a fence or a strong access */

typedef enum {
    STRENGTH_NONE, /* it cannot race: a stack, a constant, an mbarrier */
    STRENGTH_PLAIN,
    STRENGTH_STRONG,
    STRENGTH_ASYNC,   /* it goes on until it is waited for */
    STRENGTH_UNKNOWN, /* its bytes are not known */
} site_strength;

static inline bool is_watchable(site_strength strength)
{
    return strength != STRENGTH_NONE && strength != STRENGTH_UNKNOWN;
}

/* By site, for the whole program. */
site_strength *strengths_find(arena *mem, const program *p);

bool site_may_be_shared(const site *s);
bool site_may_be_global(const site *s);

#endif
