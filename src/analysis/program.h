/* All analyses, for every function of a module: usually one kernel and its callees. */
#ifndef WARPSAN_ANALYSIS_PROGRAM_H
#define WARPSAN_ANALYSIS_PROGRAM_H

#include "analysis/mark.h"
#include "analysis/sites.h"

typedef struct {
    ptx_function *f;
    cfg cfg;
    ssa ssa;
    roots roots;
    site_list sites;
    bool *is_only_loaded; /* by parameter */
} routine;

typedef enum {
    STACK_STATIC,  /* the assembler knows how much it takes */
    STACK_SHALLOW, /* alloca, or a call through a pointer from the kernel itself */
    STACK_RECURSIVE,
} stack_use;

typedef struct {
    ptx_module *module;
    VEC(routine *) routines; /* the functions that have bodies */
    uint32_t site_count;
    bool allocates, frees;        /* it calls the device's malloc or free */
    bool has_marks;               /* `warpsan cc` left tests of exact bounds in it */
    const char *foreign_function; /* one that it calls, and that only a linker could supply */
    const char *runtime_function; /* one of NVIDIA's device runtime, as for a launch */
    bool rounds_to_words;         /* somewhere an address is rounded down to a multiple of four */
    stack_use stack;
    const char *unknown_directive; /* which might give a launch another shape */
    strmap routine_numbers;        /* by name, from 1 */
    const char *excess;            /* the limit that it is past, if any; it then has no routines */
} program;

/* What a check of a site has to test. A site that needs nothing is proved. */
enum { NEEDS_BOUNDS = 1, NEEDS_ALIGNMENT = 2, NEEDS_ALL = 3 };
typedef uint8_t site_needs;

/* The bodies must be parsed. `hints` may be NULL. The result lives in the module's arena. */
program *program_analyse(ptx_module *m, const argument_hints *hints);

stack_use stack_use_of(const program *p);
bool *find_freeing_routines(arena *mem, const program *p); /* by routine, callees included */

/* Whether it takes generic addresses in that space; and in any whose objects the host cannot know.
 */
bool exposes_space(const routine *r, ptx_space space);
bool exposes_objects(const routine *r, bool on_stack_only);

/* The index among the routines of the function that an instruction calls; or -1. */
int callee_of(const program *p, const ptx_instr *instr);

/* The name of the function without a body that an instruction calls, or NULL. */
const char *external_callee(const ptx_instr *instr);

typedef struct {
    mark_object object;
    ptx_role role;
    const char *name; /* of the variable or field, or NULL */
} mark;

bool mark_of_call(const ptx_instr *instr, mark *out);

#endif
