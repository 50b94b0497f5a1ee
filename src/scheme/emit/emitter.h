/* What the passes that insert a scheme's checks share. */
#ifndef WARPSAN_SCHEME_EMIT_EMITTER_H
#define WARPSAN_SCHEME_EMIT_EMITTER_H

#include "instrument/shadow.h"
#include "scheme/scheme.h"

/* A shared variable that has moved into a slot. */
typedef struct {
    uint64_t size_bytes, slot_bytes;
    bool is_tagged;
} shared_slot;

typedef struct {
    twin_pass pass; /* first, for its callbacks */
    const scheme_config *config;
    const scheme_checks *checks;
    scheme_coverage *coverage;
    const program *program;

    bool has_roots;               /* else an access is judged by its address alone */
    bool has_slots;               /* variables may move */
    bool has_tags;                /* generic pointers to variables carry tags */
    bool has_callee_tags;         /* also to those of functions that return */
    bool hides_variables;         /* pointers to them get where no check can tell their bounds */
    intmap shared_slots;          /* by symbol */
    VEC(ptx_instr *) stack_marks; /* calls, if the scheme has its own report for them */
} scheme_plan;

/* A root, as the scheme's device code takes it. */
typedef struct {
    ir_val pointer, meta;
} anchor;

typedef struct {
    anchor own;
    bool is_demanded;
    bool is_followed; /* by an access */
} anchor_state;

/* A stack object that has moved into a slot. */
typedef struct {
    const ptx_symbol *frame;
    uint64_t offset_bytes, size_bytes, slot_bytes;
    uint64_t skew_bytes;        /* lies before it in its slot, to keep its parts aligned */
    ir_val slot, local, tagged; /* generic, local and generic addresses */
} stack_slot;

/* One test, which may stand in for others or lie away from its access. */
typedef struct {
    const site *site;
    ptx_instr *before;       /* NULL if it has been removed */
    const ptx_operand *base; /* of the access before which it lies */
    int64_t offset_bytes;    /* from that */
} scheme_check;

/* A value that may be a tagged pointer, and is stored or passed. */
typedef struct {
    ptx_instr *store;
    ir_val value;
    const root *root;
    bool is_pointer;
} escape;

typedef struct {
    const scheme_plan *plan;
    rewriter *w;
    const routine *routine;

    VEC(scheme_check) checks;
    VEC(escape) escapes;
    anchor_state *anchors; /* by root id */
    shadows merges;
    ir_val state;    /* of a scheme without roots */
    ir_val *poisons; /* by the index of an original register; IR_NONE if it has none */

    VEC(stack_slot) stack_slots;
    ir_val slots, slots_bytes; /* the generic address of them all */
} emitter;

/* emit.c */
bool scheme_defines(const emitter *e, const char *function);
ir_val emit_inline(const emitter *e, ir_builder *b, const char *function, const ir_val *arguments,
                   size_t count);
#define EMIT_INLINE(e, b, function, ...) emit_inline(e, b, function, IR_LIST(__VA_ARGS__))

/* anchors.c */
void demand_anchor(emitter *e, const root *r);
void emit_anchors(emitter *e);
anchor anchor_of(const emitter *e, const root *r);
anchor emit_description(const emitter *e, ir_builder *b, ir_val pointer);
void move_anchor(ir_builder *b, ir_val guard, anchor to, anchor from);

/* poison.c */
void emit_poisons(emitter *e);
void emit_invalidations(emitter *e);
ptx_instr *argument_store(const ptx_instr *call, unsigned index); /* or NULL */
ir_val poison_of(const emitter *e, const ptx_operand *base);      /* a predicate, or IR_NONE */

/* accesses.c */
void select_accesses(emitter *e);
bool checks_variable(const scheme_plan *plan, const root *r);
/* Tests the site's access as if it were at `address`, in the site's space. */
void emit_check(emitter *e, ir_builder *b, const site *s, ir_val address, ir_val poison);
void emit_checks(emitter *e);

/* thinning.c, hoisting.c: CUSAFE's optimisations */
void remove_recurring_checks(emitter *e);
void remove_neighbouring_checks(emitter *e);
void hoist_loop_checks(emitter *e);

/* stack_slots.c */
bool has_stack_objects(const routine *r);
void emit_stack_slots(emitter *e);
const stack_slot *stack_slot_of(const emitter *e, const root *r); /* or NULL */
void emit_alloca(emitter *e, const root *r);
void move_stack_objects(emitter *e);
void emit_returns(emitter *e);

/* shared_slots.c */
void plan_shared_slots(scheme_plan *plan);
ir_val emit_shared_pointer(const emitter *e, ir_builder *b, const root *r); /* or IR_NONE */
void skip_shared_headers(const emitter *e);

/* tags.c */
bool has_tags(const emitter *e, ptx_space space); /* an address in that space may */
ir_val emit_untagged(const emitter *e, ir_builder *b, ir_val pointer);
void demand_tags(emitter *e);
void emit_tagging(emitter *e);
void emit_untagging(emitter *e);

#endif
