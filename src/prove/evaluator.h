/* What the files that turn a function's values into forms share. All is computed on demand.
 *
 * A value's form is congruent to the register modulo its width. It speaks of the value's latest
 * computation, so a loop's counter stands for the current iteration, or after the loop the last. */
#ifndef WARPSAN_PROVE_EVALUATOR_H
#define WARPSAN_PROVE_EVALUATOR_H

#include "prove/algebra/threads.h"
#include "prove/prove.h"

enum { MAX_HYPOTHESES = 4 };
enum { MAX_EVALUATION_DEPTH = 160 }; /* we run on the stack of a thread that is not ours */

typedef struct {
    unsigned trial; /* the serial number of the trial that it belongs to */
    const form *form;
    const cond *conds[2]; /* of a predicate: when it is false, and when true */
} value_memo;

typedef struct {
    bool has_facts;
    const fact_list *entry_facts, *facts; /* the latter add what a loop's header knows */
    const cond *own;                      /* what `facts` adds to those of the dominator */
    const cond **arrivals;                /* by predecessor */
} block_memo;

typedef struct {
    const form *counter; /* of completed iterations; NULL until the loop is analysed */
    const cond *facts;
} loop_memo;

typedef struct {
    const ssa_value *phi;
    const form *value;
} hypothesis;

/* One pass over a loop's body under hypotheses, which leaves no trace in the memos. */
typedef struct {
    const loop *loop;
    unsigned serial;
    const form *counter;
    bool ignores_wrapping; /* for a guess, which a second trial must confirm */
    hypothesis hypotheses[MAX_HYPOTHESES];
    unsigned hypothesis_count;
    const fact_list *facts; /* on the hypotheses, and all that holds on entry; or NULL */
} trial;

typedef struct evaluator {
    algebra *a;
    const prover *prover;
    const proof_launch *launch; /* or NULL */
    proof *result;
    const routine *routine;
    const struct call_frame *frame; /* the call that a function is proved for; or NULL */

    value_memo *values, *trial_values;
    block_memo *blocks;
    loop_memo *loops;
    const form **inputs, **bases; /* by input, by root */
    const form *threads[3], *block_ids[3], *lane, *step, *windows[SPACE_TEX + 1];
    const form *rank; /* the bits of a shared address that tell a cluster's blocks apart; or NULL */
    const trial *trial;
    unsigned trial_count, depth;
} evaluator;

/* values.c */
interval type_range(unsigned bits, bool is_signed);
const form *evaluate_operand(evaluator *e, const ptx_operand *x, unsigned bits);
const form *evaluate_value(evaluator *e, const ssa_value *v);
const form *unknown_value(evaluator *e, interval range, const block *where);
/* The number that the low bits of x stand for, at a place where `where` is running. */
const form *wrap_to_type(evaluator *e, const form *x, unsigned bits, bool is_signed,
                         const block *where);
/* Selects the memo that the current trial allows, and suspends the trial for a value outside its
 * loop. The caller restores e->trial. */
value_memo *enter_value(evaluator *e, const ssa_value *v);

/* sites.c: fills in the entries of the routine's sites, which must be 0 or hold for another call.
 */
void prove_sites(evaluator *e, site_needs *needs, uint8_t *doubts);

/* inputs.c */
/* x, after the steps that the launch has drifted by. */
const form *add_drift(evaluator *e, const form *x, int64_t per_step);
const form *evaluate_special(evaluator *e, ptx_special special, int axis); /* or NULL */
const form *evaluate_argument(evaluator *e, uint32_t offset_bytes, uint32_t width_bytes);
int find_input(const prover *p, uint32_t offset_bytes, uint32_t width_bytes); /* or -1 */
const form *base_of_root(evaluator *e, const root *r);
const form *window_of_space(evaluator *e, ptx_space space); /* what cvta adds */
/* The fixed roots that `r` can stand for. False if it can stand for any other. */
bool collect_fixed_roots(const evaluator *e, const root *r, root_list *out);

/* arithmetic.c: what an instruction writes when it runs; NULL if that is not known. */
const form *evaluate_instruction(evaluator *e, const ssa_value *v);
const form *evaluate_product(evaluator *e, const ssa_value *v); /* of a mad, without its addend */

/* floats.c: the integer that a cvt makes of a floating-point number; or NULL. */
const form *evaluate_float_conversion(evaluator *e, const ssa_value *v);
/* What a setp on floating-point numbers tells about their bits. */
const cond *compare_floats(evaluator *e, const ptx_instr *setp, bool is_true);

/* flags.c: these give NULL unless the bit that is tested was made from predicates. */
const cond *evaluate_flag(evaluator *e, const ptx_operand *x, unsigned bit, bool is_set);
const cond *compare_flag(evaluator *e, const ptx_instr *setp, bool is_equal);

/* predicates.c: what must hold if `p` is as wanted. */
const cond *evaluate_predicate(evaluator *e, const ptx_operand *p, bool wanted);

/* paths.c */
const fact_list *facts_on_entry(evaluator *e, const block *b);
const fact_list *facts_within(evaluator *e, const block *b);
/* What is known when an instruction of `b` takes effect. */
const fact_list *facts_of_instruction(evaluator *e, const block *b, const ptx_instr *instr);
/* Control came to `b` from its predecessor `edge`. False for a back edge. */
const cond *arrival(evaluator *e, const block *b, size_t edge);

/* loops.c */
trial new_trial(evaluator *e, const loop *l, const form *counter);
/* What holds in every iteration that is followed by another. */
const cond *continuation(evaluator *e, const trial *t);
const loop_memo *analyse_loop(evaluator *e, const loop *l);
const form *evaluate_loop_phi(evaluator *e, const ssa_value *phi);

/* recurrences.c: a phi of a loop's header that is no induction variable. */
const form *evaluate_recurrence(evaluator *e, const ssa_value *phi);

/* invariants.c: an unknown for such a phi, which lies in `range`, with what else can be shown. */
const form *evaluate_with_invariants(evaluator *e, const ssa_value *phi, interval range);

/* values.c: a phi's value along the edges that are not back edges. */
const form *evaluate_join(evaluator *e, const ssa_value *phi);
/* Where `v` merges roots, moves the form of one of its inputs onto the merged root's base. */
const form *rebase_input(evaluator *e, const ssa_value *v, const form *x, const root *from);

#endif
