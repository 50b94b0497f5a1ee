/* Meetings: the instructions at which the threads of a block, or the lanes of a warp, wait for each
 * other. */
#ifndef WARPSAN_ANALYSIS_MEETINGS_H
#define WARPSAN_ANALYSIS_MEETINGS_H

#include "analysis/program.h"

typedef enum { MEETING_OF_BLOCK, MEETING_OF_WARP } meeting_scope;

/* The lanes that a shuffle, a vote or the like waits for; NULL for any other instruction. */
const ptx_operand *member_mask(const ptx_instr *instr);

/* For a block, only the barriers that wait for all of it. */
bool is_meeting(const ptx_instr *instr, meeting_scope scope);
bool callees_meet(const program *p, meeting_scope scope);

/* By block. */
typedef struct {
    bool *has_one, *leads_to_one;
    /* A thread that comes here has no meeting ahead. But it has not simply returned early: it goes
     * on to work that other threads do after a meeting which it has gone round. */
    bool *is_bypass;
} meeting_map;

meeting_map meetings_map(arena *mem, const routine *r, meeting_scope scope, bool calls_meet);

/* ---- agreement.c ---- */

/* Which threads may part from the others for good. */
typedef enum { PARTING_ANY, PARTING_BY_RETURN, PARTING_NONE } parting;

typedef struct {
    meeting_scope scope;
    parting allowed;
    bool has_whole_rows; /* for a warp: the block's width is a multiple of a warp's */
} agreement_terms;

/* Whether all threads of a block, or of a warp, come to the same meetings in the same order, and in
 * the same iterations of their loops. The kernel's callees must have none. */
bool meetings_agree(const routine *kernel, agreement_terms terms);

/* ---- warp_values.c ---- */

/* In a block with whole rows: whether the instruction drops all that tells a warp's lanes apart, as
 * `threadIdx.x / 32` and `threadIdx.x < 64` do. `differs` tells that of earlier values, by id. */
bool drops_lane(const ssa *values, const bool *differs, const ptx_instr *instr);

#endif
