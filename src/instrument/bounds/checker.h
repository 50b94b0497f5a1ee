/* What the files of the bounds pass share. */
#ifndef WARPSAN_INSTRUMENT_BOUNDS_CHECKER_H
#define WARPSAN_INSTRUMENT_BOUNDS_CHECKER_H

#include "instrument/bounds/pass.h"
#include "instrument/rewriter.h"

/* A `bounds`, in registers or constants. */
typedef struct {
    ir_val lo, hi, info;
} ir_bounds;

/* A site that is to be checked. */
typedef struct check {
    const site *site;
    site_needs needs;
    uint32_t place;
    ir_val byte_in_word; /* what the site's rounding takes off its address; or IR_NONE */

    bool is_covered;    /* a test earlier on the fast path vouches for it */
    struct check *next; /* of the same instruction */
} check;

typedef struct {
    ir_bounds bounds;
    uint32_t demand_count;
    uint32_t frame_slot;                /* from 1; or 0 if the frame does not list it */
    const struct carried_word *carried; /* if its bounds come with it across a call; or NULL */
    const struct spilled_word *spilled; /* if it is loaded from such a word; or NULL */
} root_state;

/* A value is a constant away from its anchor, which is no such sum itself. */
typedef struct {
    const ssa_value *value;
    int64_t shift;
} constant_sum;

typedef struct checker checker;

typedef struct {
    twin_pass pass; /* first, for its callbacks */
    const bounds_config *config;
    const program *program;
    VEC(checker) checkers;           /* by routine */
    struct convention **conventions; /* by routine, and then that of indirect calls */
    const bool *frees;               /* by routine */
    size_t bounds_count;             /* roots whose bounds need registers */
    bool has_frames;  /* pointers are looked up, and some may point to stack or shared memory */
    bool has_escapes; /* and a frame may end before the kernel does */
} bounds_plan;

/* The pass's state in one function. */
struct checker {
    bounds_plan *plan;
    rewriter *w;
    const routine *routine;
    size_t number; /* of the routine */
    arena *mem;

    intmap checks;        /* from an instruction to its first check */
    intmap look_ups;      /* from a placeholder to its root; see look_up.c */
    VEC(check) strings;   /* those that printf is given */
    intmap spilled_words; /* by their place in the frame */
    VEC(struct spilled_word *) demanded_words;
    root_state *roots;     /* by id */
    constant_sum *anchors; /* by value; NULL until they are needed */
    ptx_symbol *frame_variable;
    root_list listed;         /* in the frame */
    root_list shared_targets; /* those of them whose addresses it stores in shared memory */
};

static inline check *checks_of(const checker *k, const ptx_instr *instr)
{
    return intmap_get(&k->checks, (uintptr_t)instr);
}

/* roots.c: the bounds of roots */
ir_bounds new_bounds(ir_builder *b);
void demand_bounds(checker *k, const root *r);
void emit_demanded_bounds(checker *k);
ir_bounds bounds_of_root(checker *k, ir_builder *b, const root *r);
void move_bounds(ir_builder *b, ir_val guard, ir_bounds to, ir_bounds from);
bool is_plain_argument(const checker *k, const root *r); /* see bounds_config */

/* look_up.c */
ir_val emit_holds(ir_builder *b, ir_val lo, ir_val hi, ir_val pointer);
/* Branch-free, and finds most objects. If it misses, the bounds are those of another, or none. */
ir_bounds emit_range_probe(checker *k, ir_builder *b, ir_val pointer, ir_val *is_hit);
ir_bounds emit_texture_probe(checker *k, ir_builder *b, ir_val address);
/* Unless `is_known`, which may be IR_NONE for never. */
void emit_look_up(checker *k, const root *r, ir_bounds to, ir_val is_known);
/* The same, though it may leave a placeholder, which the next two make code of. */
void plan_look_up(checker *k, const root *r);
/* Tries the probe alone, at `b`, and gives a predicate that is true if that is not enough. */
ir_val settle_by_probe(checker *k, ir_builder *b, ptx_instr *placeholder, ir_val pointer);
void emit_look_up_copy(checker *k, ir_builder *b, const ptx_instr *placeholder);

static inline bool is_placeholder(const checker *k, const ptx_instr *instr)
{
    return intmap_get(&k->look_ups, (uintptr_t)instr);
}

/* shared_pointers.c */
void find_shared_targets(checker *k); /* once the frame is laid out */
bool may_have_shared_target(const checker *k, const ssa_value *v);
/* Gives a predicate that is true if it has found the bounds. */
ir_val emit_shared_probe(checker *k, ir_builder *b, ir_val pointer, ir_bounds to);

/* passing.c: bounds that cross calls with their pointers */
void find_conventions(bounds_plan *plan);
/* Asks the other side of a call for the bounds of a loaded root. False if there is no such side. */
bool demand_from_call(checker *k, const root *r);
/* Passes those demands on, until no function has new ones. */
void settle_demands(bounds_plan *plan);
void add_room_for_bounds(bounds_plan *plan); /* before other parameters are added */
void emit_passed_bounds(bounds_plan *plan);
void emit_received_bounds(checker *k, const root *r, ir_bounds to);

/* spills.c: bounds that follow their pointers through the function's own frame */
void find_spills(checker *k);
/* Adds the roots whose bounds a loaded one may take. */
void demand_from_spills(checker *k, const root *r, root_list *pending);
void emit_reloaded_bounds(checker *k, const root *r, ir_bounds to);
void emit_spills(checker *k); /* once all bounds are in their registers */

/* frames.c */
void emit_frame(checker *k);
void list_in_frame(checker *k, ir_builder *b, const root *r, ir_bounds object);

/* escapes.c */
void emit_escapes(checker *k);
void emit_stray_tests(checker *k);

/* builtins.c */
/* The site as one of a byte, at the address that stands for its texture. */
const site *decode_handle(checker *k, const site *s);
void emit_string_checks(checker *k);

/* stack_depth.c */
void emit_stack_tests(rewriter *w);

/* async.c */
/* Tells the host which copies through a map that is too large for its buffer go there. */
void emit_misfit_notes(checker *k);
/* Keeps a barrier from waiting for a copy that is dropped. */
void emit_owed_bytes(checker *k, ir_builder *b, const ptx_instr *instr);

/* tests.c: predicates that are true when accesses may be at fault. */
typedef struct {
    const site *site; /* gives the root and the space */
    ir_val base;      /* in the site's space */
    int64_t from, to; /* the bytes from base + from up to base + to */
    ir_bounds bounds; /* if the root has them in registers; else zeroed */
                      /* Rising addresses need their first tested below and their last above. */
    enum { BOTH_SIDES, LOWER_SIDE, UPPER_SIDE } sides;
} tested_range;
ir_val emit_range_test(checker *k, ir_builder *b, const tested_range *range);
ir_val emit_alignment_test(ir_builder *b, ir_val base, int64_t offset, uint32_t align_bytes);
ir_val emit_shared_window_size(ir_builder *b);
ir_val emit_shared_offset(ir_builder *b, ir_val address);

/* slow_path.c */
/* A copy of a site, whose address is in a register. */
site *site_at(checker *k, ir_builder *b, const site *s, ir_val address);
/* The quick test of one site, whatever its extent, just before its instruction. */
ir_val emit_site_test(checker *k, ir_builder *b, const check *c);
/* The exact verdict on one site, with a report if it is at fault. */
ir_val emit_is_allowed(checker *k, ir_builder *b, const check *c);
/* Copies an instruction, so that it runs only if the device runtime allows its accesses. Where
 * the copy may run often in a valid program, their quick tests are to be tried first. */
void emit_checked_copy(checker *k, ir_builder *b, const ptx_instr *instr, bool tests_first);
void emit_zero_results(ir_builder *b, const ptx_instr *instr);
/* For instructions that the threads of a warp must reach together, and so cannot be copied. */
void check_in_place(checker *k, ptx_instr *instr);

/* matrices.c */
/* For a wgmma, and the rest of its group. Returns the last instruction that it has dealt with. */
ptx_instr *check_matrices(checker *k, ptx_instr *first);

/* progressions.c */
bool widens_word(const ptx_instr *instr); /* a cvt or a product, from 32 bits to 64 */

/* loop_checks.c */
void emit_loop_checks(checker *k);

/* block_checks.c */
bool can_be_copied(const ptx_instr *instr);
bool needs_test(const checker *k, const ptx_instr *instr);
/* Gives an instruction new registers for its results, and returns them. */
ptx_operand *rename_results(ir_builder *b, ptx_instr *instr);
/* Skips each load from `first` up to `end` that fails its test, and then sets `has_failed`. */
void emit_speculative_checks(checker *k, ptx_instr *first, const ptx_instr *end, ir_val has_failed);
void emit_block_checks(checker *k);

#endif
