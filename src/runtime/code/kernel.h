/* One kernel: its analysis, and what its launches have needed. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_KERNEL_H
#define WARPSAN_RUNTIME_KERNEL_H

#include "prove/verdicts/verdicts.h"
#include "runtime/code/flags.h"
#include "runtime/code/modules.h"
#include "runtime/core/request.h"
#include "scheme/scheme.h"

typedef enum {
    ROUTE_PROVED,
    ROUTE_CHECKED,
    ROUTE_PARTIAL,
    ROUTE_GUARDED,
    ROUTE_LIBRARY, /* inside a library call whose operands were checked */
    ROUTE_SKIPPED, /* left out by the user's filters */
    ROUTE_COUNT
} route;

/* For a launch of which something is not understood, so that no proof holds for any part of it. */
static inline route route_without_proof(route decided)
{
    if (decided == ROUTE_PROVED)
        return ROUTE_GUARDED;
    return decided == ROUTE_CHECKED ? ROUTE_PARTIAL : decided;
}

/* What one tool's proof has left to check. It outlives its kernel, since reports may come late. */
typedef struct {
    site_needs *needs; /* the memory tool's are by site; an added tool gives them its own meaning */
    size_t need_count;
    bool needs_twin;
    bool is_partial; /* some of the sites cannot be checked */
    twin *last_twin; /* a shortcut */
} launch_plan;

/* The plans that the added tools have a twin built for; NULL for a tool that needs none. A kernel
 * has each such set once. */
typedef struct {
    const launch_plan *of[TOOL_COUNT];
} added_plans;

static inline bool checks_proved_sites(void)
{
    return settings()->proofs != PROOFS_ON && tool_mask_has(settings()->tools, TOOL_MEMCHECK);
}

/* Where a slot lies among the parameters, and what the kernel does with it. */
typedef struct {
    uint16_t parameter, offset_bytes;
    uint8_t width_bytes;
    bool may_be_root;
    bool is_handle, is_surface; /* of a texture or surface object */
    uint8_t access;             /* the access_kind of the first site with this root, if any */
} slot_use;

static inline bool is_tensor_map(const argument_slot *slot)
{
    return slot->width_bytes == TENSOR_MAP_BYTES;
}

/* What a kernel takes of a multiprocessor, for `--list-kernels`. Zero stands for unknown. */
typedef struct {
    unsigned registers; /* of each thread */
    unsigned warps;     /* that fit on one multiprocessor */
} occupancy;

struct kernel {
    module_code *code;
    const char *name;
    const char *problem; /* why it is guarded; or NULL */

    /* From its first launch on. */
    bool is_prepared;
    bool uses_function_pointers;
    arena *mem;
    const cubin_kernel *machine; /* if it has no PTX */
    const char *patch_problem;   /* why it is guarded whenever it is not proved; or NULL */
    ptx_module slice;            /* its IR, with its callees and variables */
    const ptx_function *entry;   /* in that; NULL if it has none */
    parameter_layout layout;     /* from that; else see kernel_parameters */
    bool has_layout;
    bool is_getting_twin; /* a claim */
    program *program;
    prover *prover;
    slot_use *slots;
    frames
        *first_accesses; /* by slot, apart from what each launch reads; they outlive the kernel */
    VEC(uint32_t) pointer_slots; /* those that may point, and tensor maps */
    bool is_from_python;
    flag_use flags;
    verdict_memory *verdicts;
    VEC(uint32_t) number_offsets; /* arguments that held no pointer in the first launch */
    VEC(launch_plan *) plans[TOOL_COUNT];
    VEC(added_plans *) plan_sets;
    void *tool_data[TOOL_COUNT]; /* each tool's own */
    call_origin last_origin;     /* a shortcut */
    uint32_t accepted_threads;   /* a size of block that the original is known to take */

    bool is_filtered, is_excluded; /* the filters on names were asked, and their answer */
    uint64_t searches;             /* of its arguments for pointers, in unchecked launches */

    const char *library, *library_call; /* that launched it, if one is known to have; or NULL */

    uint64_t launches[ROUTE_COUNT];
    const scheme_coverage *coverage;        /* of its twin, under a scheme */
    uint8_t *doubts;                        /* by site: a reason that some launch gave */
    occupancy own_occupancy, run_occupancy; /* in the last launch: the original's, and what ran */
};

static inline char *slot_place(const kernel *k, void *const *parameters, size_t index)
{
    return (char *)parameters[k->slots[index].parameter] + k->slots[index].offset_bytes;
}

/* Sign-extended. The slot is no tensor map. */
static inline int64_t slot_number(const kernel *k, void *const *parameters, size_t index)
{
    const char *at = slot_place(k, parameters, index);
    union {
        int16_t half;
        int32_t word;
        int64_t pair;
    } value;
    switch (k->slots[index].width_bytes) {
    case sizeof value.half:
        return *(int16_t *)memcpy(&value.half, at, sizeof value.half);
    case sizeof value.word:
        return *(int32_t *)memcpy(&value.word, at, sizeof value.word);
    case sizeof value.pair:
        return *(int64_t *)memcpy(&value.pair, at, sizeof value.pair);
    default:
        return (int8_t)*at;
    }
}

kernel *kernel_named(module_code *code, const char *name);
void kernel_destroy(kernel *k);

/* Cuts the kernel from its module, or lifts it, which sets `entry` and `layout`, or `problem`. */
void kernel_prepare(kernel *k);
/* Without PTX the driver is asked. One that is older than 12.4 tells of no parameters. */
const parameter_layout *kernel_parameters(kernel *k, void *handle, const context *c);
/* Once the first arguments are known. */
void kernel_analyse(kernel *k, void *const *parameters);
/* Any IR of the kernel, with what its first arguments have shown. */
program *kernel_analyse_form(const kernel *k, ptx_module *form);
/* A fresh copy of the analysed program, with the same sites, for a pass to rewrite. */
status kernel_copy_program(const kernel *k, arena *mem, program **out, diag *d);

launch_plan *kernel_plan_for(kernel *k, verdict *v);
launch_plan *kernel_plan_without_checks(kernel *k); /* of a memory tool that only serves others */
launch_plan *kernel_unproved_plan(kernel *k);       /* the only one of a tool that proves nothing */

/* For an added tool: the kernel's one plan that equals the model, whose needs are copied. */
launch_plan *kernel_plan_of(kernel *k, tool_id tool, launch_plan model);
const added_plans *kernel_added_plans(kernel *k, const added_plans *model);

/* Guards the kernel from now on, and says why. */
void kernel_give_up(kernel *k, const char *reason);

/* `k` may be NULL. */
void kernel_count_launch(kernel *k, route taken);
void kernel_send_summary(const kernel *k);

/* A copy that lasts as long as the process. */
const char *intern_text(const char *text);
frames lasting_source_frames(const ptx_module *m, const ptx_loc *loc);
access_kind access_of_role(ptx_role role);

#endif
