/* What the instrumenter's passes share while they rewrite one function. */
#ifndef WARPSAN_INSTRUMENT_REWRITER_H
#define WARPSAN_INSTRUMENT_REWRITER_H

#include "analysis/induction.h"
#include "instrument/bounds/pass.h"
#include "instrument/device/abi.h"
#include "ir/build.h"

/* A `bounds`, in registers or constants. */
typedef struct {
    ir_val lo, hi, info;
} ir_bounds;

/* A site that is to be checked. */
typedef struct check {
    const site *site;
    site_needs needs;
    uint32_t place;
    ir_val index; /* if the address is its root plus this times scale_bytes; else IR_NONE */
    int64_t scale_bytes;
    ir_val byte_in_word; /* what the site's rounding takes off its address; or IR_NONE */

    bool is_covered;    /* a test earlier on the fast path vouches for it */
    struct check *next; /* of the same instruction */
} check;

typedef struct {
    ir_bounds bounds, incoming; /* `incoming` is what the edges into a phi write */
    bool is_demanded;
    uint32_t number;     /* of an argument in the kernel's bounds, or of a named object; from 1 */
    uint32_t frame_slot; /* from 1; or 0 if the frame does not list it */
    const struct carried_word *carried; /* if its bounds come with it across a call; or NULL */
    const struct spilled_word *spilled; /* if it is loaded from such a word; or NULL */
} root_state;

/* A value is a constant away from its anchor, which is no such sum itself. */
typedef struct {
    const ssa_value *value;
    int64_t shift;
} constant_sum;

typedef struct {
    ptx_module *module;
    const instrument_options *options;
    twin_layout *layout;
    size_t bounds_count; /* roots whose bounds need registers */
    bool has_frames;     /* pointers are looked up, and some may point to stack or shared memory */
    bool has_escapes;    /* and a frame may end before the kernel does */
    bool counts_stack;
    const program *program;
    struct convention **conventions; /* by routine, and then that of indirect calls */
} twin_builder;

typedef struct {
    twin_builder *twin;
    routine *routine;
    size_t number; /* of the routine */
    arena *mem;

    ptx_instr *start;     /* the first original instruction; the prologue goes before it */
    const ptx_instr *end; /* follows the last */
    ptx_instr **follows;  /* by index: the original instruction after each */
    intmap checks;        /* from an instruction to its first check */
    VEC(check) strings;   /* those that printf is given */
    intmap spilled_words; /* by their place in the frame */
    VEC(struct spilled_word *) demanded_words;
    root_state *roots;     /* by id */
    constant_sum *anchors; /* by value; NULL until they are needed */

    twin_kernel kernel;
    ptx_symbol *extra_parameter;
    ir_val origin, frame, caller_frame;
    ir_val stack_left; /* of what the original has, in bytes */
    ptx_symbol *frame_variable;
    root_list listed; /* in the frame */
} rewriter;

/* Checks that take the place of ours. Calls, variables and register limits are handled as usual. */
typedef struct twin_pass {
    const char *runtime_ptx;
    void (*plan)(const struct twin_pass *pass, twin_builder *t, const program *p);
    void (*rewrite)(const struct twin_pass *pass, rewriter *w); /* it must call rewrite_calls */
} twin_pass;

static inline ir_builder builder_before(const rewriter *w, ptx_instr *instr)
{
    return (ir_builder){w->routine->f, instr};
}

/* After the original instruction, and after all that was put there earlier. */
static inline ir_builder builder_after(const rewriter *w, const ptx_instr *instr)
{
    return builder_before(w, w->follows[instr->index]);
}

/* Rarely run code goes after the function's last instruction. */
static inline ir_builder builder_out_of_line(const rewriter *w)
{
    return builder_before(w, NULL);
}

static inline check *checks_of(const rewriter *w, const ptx_instr *instr)
{
    return intmap_get(&w->checks, (uintptr_t)instr);
}

/* instrument.c */
uint32_t add_place(rewriter *w, const ptx_instr *instr, const site *s);
/* Branches to code out of line if `condition` holds. That code must end with a branch to *resume.
 */
ir_builder leave_line(rewriter *w, ir_builder *b, ir_val condition, ir_val *resume);
/* The origin to report with at a place; and whether the user may have suppressed a fault there. */
ir_val emit_origin(rewriter *w, ir_builder *b, uint32_t place);
bool is_excused(const rewriter *w, uint32_t place);
ir_val read_link(rewriter *w, ir_builder *b, size_t offset); /* eight bytes of the twin_link */
const ptx_function *runtime_function(const rewriter *w, const char *name);

/* bounds.c: the bounds of roots */
ir_bounds new_bounds(ir_builder *b);
void demand_bounds(rewriter *w, const root *r);
void emit_demanded_bounds(rewriter *w);
ir_bounds bounds_of_root(rewriter *w, ir_builder *b, const root *r);
void move_bounds(ir_builder *b, ir_val guard, ir_bounds to, ir_bounds from);
/* Whether an access that leaves the root's bounds can be judged without a look-up. */
bool is_final(const rewriter *w, const root *r);
ir_val words_of_argument(rewriter *w, ir_builder *b, const root *r);
ir_val bytes_below_argument(rewriter *w, ir_builder *b, const root *r);
ir_val size_of_fixed_root(ir_builder *b, const root *r); /* 32 bits for dynamic shared memory */
ir_val generic_address(ir_builder *b, ir_val address, ptx_space space);
ir_val base_of_address(ir_builder *b, const ptx_operand *address); /* in a register */

/* look_up.c */
/* Branch-free, and finds only objects in the arena; otherwise gives bounds that hold nothing. */
ir_bounds emit_range_probe(rewriter *w, ir_builder *b, ir_val pointer, ir_val *is_hit);
ir_bounds emit_texture_probe(rewriter *w, ir_builder *b, ir_val address);
/* Unless `is_known`, which may be IR_NONE for never. */
void emit_look_up(rewriter *w, const root *r, ir_bounds to, ir_val is_known);

/* passing.c: bounds that cross calls with their pointers */
void find_conventions(twin_builder *t, rewriter *all);
/* Asks the other side of a call for the bounds of a loaded root. False if there is no such side. */
bool demand_from_call(rewriter *w, const root *r);
/* Passes those demands on, until no function has new ones. */
void settle_demands(twin_builder *t);
void add_room_for_bounds(twin_builder *t); /* before other parameters are added */
void emit_passed_bounds(twin_builder *t);
void emit_received_bounds(rewriter *w, const root *r, ir_bounds to);

/* spills.c: bounds that follow their pointers through the function's own frame */
void find_spills(rewriter *w);
/* Adds the roots whose bounds a loaded one may take. */
void demand_from_spills(rewriter *w, const root *r, root_list *pending);
void emit_reloaded_bounds(rewriter *w, const root *r, ir_bounds to);
void emit_spills(rewriter *w); /* once all bounds are in their registers */

/* frames.c */
bool exposes_objects(const routine *r, bool on_stack_only);
void emit_frame(rewriter *w);
void list_in_frame(rewriter *w, ir_builder *b, const root *r, ir_bounds object);

/* escapes.c */
void emit_escapes(rewriter *w);
void emit_stray_tests(rewriter *w);

/* builtins.c */
/* The site as one of a byte, at the address that stands for its texture. */
const site *decode_handle(rewriter *w, const site *s);
void emit_string_checks(rewriter *w);

/* stack_depth.c */
void emit_stack_tests(rewriter *w);

/* async.c */
ir_val emit_box_bytes(rewriter *w, ir_builder *b, const site *s);
/* Tells the host which copies through a map that is too large for its buffer go there. */
void emit_misfit_notes(rewriter *w);
/* Keeps a barrier from waiting for a copy that is dropped when `guard` holds. */
void emit_owed_bytes(rewriter *w, ir_builder *b, const ptx_instr *instr, ir_val guard);

/* calls.c */
void emit_hidden_parameters(rewriter *w);
void rewrite_calls(rewriter *w);

/* tests.c: predicates that are true when accesses may be at fault. */
typedef struct {
    const site *site; /* gives the root and the space */
    ir_val base;      /* in the site's space */
    int64_t from, to; /* the bytes from base + from up to base + to */
    ir_bounds bounds; /* if the root has them in registers; else zeroed */
                      /* Rising addresses need their first tested below and their last above. */
    enum { BOTH_SIDES, LOWER_SIDE, UPPER_SIDE } sides;
} tested_range;
ir_val emit_range_test(rewriter *w, ir_builder *b, const tested_range *range);
ir_val emit_alignment_test(ir_builder *b, ir_val base, int64_t offset, uint32_t align_bytes);
ir_val emit_shared_window_size(ir_builder *b);
ir_val emit_shared_offset(ir_builder *b, ir_val address);

/* index_checks.c */
void find_indices(rewriter *w);
bool index_decides(const check *c, const tested_range *range);
ir_val emit_index_test(rewriter *w, ir_builder *b, const check *c, ir_val index,
                       const tested_range *range);

/* slow_path.c */
/* A copy of a site, whose address is in a register. */
site *site_at(rewriter *w, ir_builder *b, const site *s, ir_val address);
ir_val emit_size(rewriter *w, ir_builder *b,
                 const site *s); /* the bytes that this thread touches */
/* The quick test of one site, whatever its extent, just before its instruction. */
ir_val emit_site_test(rewriter *w, ir_builder *b, const check *c);
/* The exact verdict on one site, with a report if it is at fault. */
ir_val emit_is_allowed(rewriter *w, ir_builder *b, const check *c);
/* Copies an instruction, so that it runs only if the device runtime allows its accesses. */
void emit_checked_copy(rewriter *w, ir_builder *b, const ptx_instr *instr);
/* For instructions that the threads of a warp must reach together, and so cannot be copied. */
void check_in_place(rewriter *w, ptx_instr *instr);

/* matrices.c */
/* For a wgmma, and the rest of its group. Returns the last instruction that it has dealt with. */
ptx_instr *check_matrices(rewriter *w, ptx_instr *first);

/* loop_checks.c, block_checks.c */
bool can_be_copied(const ptx_instr *instr);
/* Gives an instruction new registers for its results, and returns them. */
ptx_operand *rename_results(ir_builder *b, ptx_instr *instr);
void emit_loop_checks(rewriter *w);
void emit_block_checks(rewriter *w, const ptx_instr *end);

/* contractions.c */
bool is_fusable_product(const ptx_instr *instr);
/* Once all checks are in place. `end` follows the original code. */
void keep_contractions(rewriter *w, const ptx_instr *end);

/* shared_layout.c */
void align_dynamic_shared(const twin_builder *t, const program *p);

/* variables.c */
void bind_variables(twin_builder *t, const program *p, ptx_symbols variables);

#endif
