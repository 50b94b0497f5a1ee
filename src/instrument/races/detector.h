/* What the files of racecheck's pass share. */
#ifndef WARPSAN_INSTRUMENT_RACES_DETECTOR_H
#define WARPSAN_INSTRUMENT_RACES_DETECTOR_H

#include "instrument/races/pass.h"
#include "instrument/rewriter.h"

typedef struct {
    twin_pass pass;
    const site_needs *needs;
    const site_strength *strengths;
    race_traits traits;
    bool releases; /* through fences or strong writes */
    bool has_news; /* a thread may learn something that a barrier must pass on */
    bool has_fences, has_group_arrivals;
    VEC(ptx_instr *) trait_stores; /* of each kernel; their value is known last */
} race_pass;

/* The pass at work on one function. */
typedef struct {
    const race_pass *plan;
    rewriter *w;
    ir_val state;          /* the local address of the thread's race_thread */
    struct use_list *uses; /* see chosen.c; NULL until it is needed */
} detector;

/* Calls `__warpsan_race_NAME(state, ...)` where the guard holds. */
void emit_detector_call(const detector *d, ir_builder *b, ir_val guard, const char *name,
                        const ir_val *arguments, size_t count);

/* accesses.c */
typedef struct {
    ir_val address; /* as the device code takes it */
    ir_val is_seen; /* false for memory that is the thread's own or constant; or IR_NONE */
} race_address;

bool has_clusters(const detector *d);
race_address emit_race_address(const detector *d, ir_builder *b, const ptx_operand *address,
                               ptx_space space);
ir_val emit_own_shared(const detector *d, ir_builder *b, ir_val offset);
uint32_t granule_bytes_of(const routine *r, const site *s);
void emit_access_check(detector *d, const site *s);

/* chosen.c */
/* A place where a loaded value counts, if the condition holds there. */
typedef struct {
    ir_builder at;
    ir_val condition;
} use_point;
typedef VEC(use_point) use_points;

/* False if the load counts wherever it runs. */
bool emit_use_points(detector *d, const ssa_value *loaded, use_points *out);

/* orders.c */
void emit_order_before(const detector *d, ptx_instr *instr);
void emit_release(const detector *d, ptx_instr *instr); /* after the checks of its own accesses */
void emit_order_after(const detector *d, ptx_instr *instr);
bool result_is_used(const routine *r, const ptx_instr *instr);

#endif
