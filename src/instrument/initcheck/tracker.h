/* What the files of initcheck's pass share. */
#ifndef WARPSAN_INSTRUMENT_INITCHECK_TRACKER_H
#define WARPSAN_INSTRUMENT_INITCHECK_TRACKER_H

#include "instrument/initcheck/flow.h"
#include "instrument/initcheck/pass.h"
#include "instrument/rewriter.h"

/* The source and the places mean something only while a bit is set; see abi.h. */
typedef struct {
    ir_val bits; /* as wide as the value; IR_NONE if it is known to be written */
    ir_val source, places;
} taint;

/* Rewrites one function. */
typedef struct {
    rewriter *w;
    const site_watch *watches;
    const program_flow *all;
    const routine_flow *flow;
    bool spoils_global;

    taint *taints;            /* by register */
    const block **cleared_in; /* by register: where it has been tested since it was last written */
    ir_val view, shared_start;
    ir_val own_slots, callers_slots; /* see calls.c */
    ir_val block_size;               /* of the latest call of malloc */
    const ptx_symbol *malloc_result;

    /* The original instruction that is being followed. */
    ptx_instr *instr;
    const block *block;
    uint32_t place; /* 0 until it is needed */
} tracker;

static inline ir_builder builder_at(const tracker *t)
{
    return builder_before(t->w, t->instr);
}

#define INLINE(t, b, name, ...) ir_inline(b, runtime_function((t)->w, name), IR_LIST(__VA_ARGS__))

/* taints.c */
uint32_t current_place(tracker *t);
void declare_taints(tracker *t);
taint taint_of(const tracker *t, const ptx_operand *x);
bool has_taint(const tracker *t, const ptx_operand *x); /* it is a register that ever may */
taint new_taint(ir_builder *b, unsigned bits);          /* in new registers, and clear */
/* If the instruction's guard lets it run. A taint without bits clears it. */
void set_taint(tracker *t, ir_builder *b, const ptx_operand *x, taint value);
void clear_results(tracker *t);
ir_val is_tainted(ir_builder *b, taint value);
void emit_report(tracker *t, ir_builder *cold, taint value);
/* Reports the operand if it is tainted and `guard` holds. It counts as written from then on. */
void demand_written(tracker *t, ir_val guard, const ptx_operand *x);

/* operations.c: the results of an instruction that touches no memory. */
void follow_operation(tracker *t, flow how);

/* accesses.c: shadows, and the results of a load. */
void follow_access(tracker *t, flow how);

/* calls.c */
void emit_call_prologue(tracker *t);
bool follow_call(tracker *t); /* false if the instruction has no part in a call */

#endif
