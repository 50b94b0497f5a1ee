/* Where pointers come from. An access is held to the object of its root, wherever it lands. */
#ifndef WARPSAN_ANALYSIS_ROOTS_H
#define WARPSAN_ANALYSIS_ROOTS_H

#include "analysis/fixed_places.h"

typedef enum {
    /* Known before the kernel starts. */
    ROOT_ARGUMENT, /* eight bytes of the kernel's arguments, at `offset_bytes` */
    ROOT_VARIABLE, /* `symbol` */
    ROOT_STACK,    /* one object in the frame `symbol` */
    /* Known when `value` is. */
    ROOT_ALLOCA,
    ROOT_LOADED, /* from memory, a function's parameter or a call's result */
    ROOT_MERGE,  /* a phi, a selp or a guarded write, whose inputs have different roots */
    ROOT_PEER,   /* the same object in another block of the cluster */
} root_kind;

typedef struct {
    uint32_t id;
    root_kind kind;
    bool is_certain;    /* a pointer for sure, and not an integer of the same width */
    bool is_subtracted; /* in an input of some merge, which may so hold a distance from it */
    ptx_symbol *symbol;
    uint64_t offset_bytes, size_bytes; /* a size of 0 stands for dynamic shared memory */
    const ssa_value *value;
} root;

typedef VEC(const root *) root_list;

typedef struct {
    const ssa *ssa;
    VEC(root *) all; /* by id */
    struct origin *origins;
    strmap fixed;
} roots;

/* Tells whether the kernel's arguments hold a plain number at an offset. It only breaks ties, as in
 * `bytes + count`, and a wrong answer costs speed but no correctness. */
typedef struct {
    bool (*is_number)(uint32_t offset_bytes, const void *context);
    const void *context;
} argument_hints;

void roots_build(arena *mem, const ptx_function *f, const ssa *s, const argument_hints *hints,
                 roots *out);

/* NULL if the value is a number, or mixes pointers so that no one root can be named. */
const root *root_of_value(const roots *r, const ssa_value *v);
const root *root_of_operand(const roots *r, const ptx_operand *x);

/* The root that an instruction's result has whenever its guard lets it run. */
const root *root_of_write(const roots *r, const ssa_value *v);

/* Appends the roots that `r` merges, if any: for a phi, one for each edge; else the one that is
 * chosen when its predicate holds, and then the other. An input without a root is NULL. */
void root_inputs(arena *mem, const roots *all, const root *r, root_list *out);

static inline bool root_is_fixed(const root *r)
{
    return r->kind <= ROOT_STACK;
}

#endif
