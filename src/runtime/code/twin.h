/* Twins: checked copies of kernels, loaded in a context. All of it needs the lock.
 *
 * A function pointer is valid only in its own module. So all of a module's kernels that use them
 * share one joint twin, which also owns the variables that are initialised with them. */
#ifndef WARPSAN_RUNTIME_TWIN_H
#define WARPSAN_RUNTIME_TWIN_H

#include "runtime/code/kernel.h"
#include "runtime/code/stack_limit.h"
#include "sass/patch/parameter.h"

typedef struct {
    const char *kernel;
    CUfunction function;
    uint32_t *argument_offsets; /* those whose bounds it takes */
    size_t argument_count;
    const patch_parameter *patch; /* what else it takes, if it was made from machine code */
    int max_threads;
    uint64_t attribute_generation; /* when it last took the original's attributes, plus 1 */
} twin_entry;

struct twin {
    context *context;
    const kernel *kernel;     /* NULL for a joint twin */
    const site_needs *needs;  /* NULL if it checks everything */
    const added_plans *added; /* or NULL */
    tool_mask passes;         /* the added tools whose checks it has */
    launch_data_layout data;
    uint32_t spare_shared_bytes; /* see grown_shared_bytes */
    unsigned register_limit, limit_with_look_ups;
    uint64_t plain_slots; /* the arguments that it takes to be plain; see instrument_options */
    cubin_span picked;    /* it has room for the bounds of these */
    uint32_t shared_unit_bytes; /* it takes dynamic shared memory to be a multiple of this */
    CUmodule module;
    twin_entry *entries;
    size_t entry_count;
    bool has_clusters; /* it allows for them */
    bool is_partial;
    bool looks_up_ranges, looks_up_textures;
    bool loads_pointers, has_rootless_accesses;
    stack_use stack;
    scheme_coverage coverage;
};

typedef struct {
    uint32_t threads, shared_bytes; /* of a block */
    bool is_cooperative;            /* its blocks may all have to be resident at once */
    bool has_clusters;
    uint64_t plain_slots; /* a bit for each of the first slots */
    cubin_span picked;    /* the arguments that machine code may pick a pointer from as it runs */
    const added_plans *added; /* or NULL */
} block_shape;

/* A twin that checks at least what the plan needs; or NULL, after a note. It gives the lock up
 * while one is built. */
twin *twin_for_launch(const launchable *l, launch_plan *plan, context *c, block_shape shape,
                      twin_entry **entry);

/* `model` says what it is for. NULL if it cannot be made. Given `is_busy`, it gives the lock up
 * meanwhile, and sets that if it gives way to a device that stays busy. */
twin *twin_build(module_code *code, context *c, twin model, bool *is_busy, diag *d);

/* A GPU's driver loads code only once its context is idle, which it never will be if a running
 * kernel waits for this launch. It gives the lock up meanwhile. */
bool twin_load_would_hang(context *c);

/* Those of one context, which has ended; or with NULL, all. */
void twins_retire(module_code *code, const context *ended);
/* The driver waits for the device, so call it without the lock. */
void twins_unload_retired(void);

twin *joint_twin_if_built(const module_code *code, const context *c);
bool joint_twin_owns(module_code *code, const char *variable);
/* Changes the address if the joint twin owns the variable. */
void joint_twin_find_variable(module_code *code, context *c, const char *name,
                              CUdeviceptr *address);

/* loans.c. The host sees the joint twin's copy of the variables that it owns. If one of its kernels
 * must run as the original after all, the original's copy takes on the other contents of those
 * variables, and gives them back afterwards. The context must be current. */

static inline bool kernel_needs_loan(const kernel *k)
{
    return k && k->uses_function_pointers && !settings()->profile;
}

void variables_lend(const kernel *k, context *c, CUstream stream);
void variables_take_back(const kernel *k, const context *c, CUstream stream);

#endif
