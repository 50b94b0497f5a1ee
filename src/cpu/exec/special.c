/* Reads special registers. */
#include "cpu/exec/special.h"

#include "base/clock.h"
#include "cpu/exec/access.h"

#include <time.h>

enum { WARPS_PER_MULTIPROCESSOR = 64, RESERVED_SCRATCH_ADDRESS = 64 };

static uint32_t multiprocessors(const grid *g)
{
    return MAX(g->launch->multiprocessors, 1);
}

static uint64_t grid_workspace(const grid *g)
{
    return g->launch->cooperative ? (uintptr_t)g->sync_workspace : 0;
}

/* Those that are the same in all lanes: id, name, value. A name that ends in a dot takes x, y or z,
 * which the value sees as `axis`. */
/* clang-format off */
#define UNIFORM_REGISTERS(X) \
    X(NTID, "ntid.", g->launch->block[axis]) \
    X(CTAID, "ctaid.", b->id[axis]) \
    X(NCTAID, "nctaid.", g->launch->grid[axis]) \
    X(WARPID, "warpid", w->index) \
    X(NWARPID, "nwarpid", WARPS_PER_MULTIPROCESSOR) \
    X(SMID, "smid", (b->cluster->number * g->cluster_blocks + b->rank) % multiprocessors(g)) \
    X(NSMID, "nsmid", multiprocessors(g)) \
    X(GRIDID, "gridid", g->id) \
    X(CLUSTERID, "clusterid.", b->cluster->id[axis]) \
    X(NCLUSTERID, "nclusterid.", g->clusters[axis]) \
    X(CLUSTER_CTAID, "cluster_ctaid.", b->id[axis] % g->cluster_shape[axis]) \
    X(CLUSTER_NCTAID, "cluster_nctaid.", g->cluster_shape[axis]) \
    X(CLUSTER_CTARANK, "cluster_ctarank", b->rank) \
    X(CLUSTER_NCTARANK, "cluster_nctarank", g->cluster_blocks) \
    X(EXPLICIT_CLUSTER, "is_explicit_cluster", \
      g->launch->cluster[0] || g->kernel->attributes.required_cluster[0]) \
    X(DYNAMIC_SMEM, "dynamic_smem_size", g->launch->dynamic_shared_bytes) \
    X(TOTAL_SMEM, "total_smem_size", g->shared_bytes - SHARED_RESERVED_BYTES) \
    X(AGGREGATE_SMEM, "aggr_smem_size", g->shared_bytes) \
    X(CLOCK, "clock", clock_now_ns()) \
    X(CLOCK_HI, "clock_hi", clock_now_ns() >> 32) \
    X(ENVREG1, "envreg1", grid_workspace(g) >> 32) \
    X(ENVREG2, "envreg2", grid_workspace(g))
/* clang-format on */

typedef enum {
#define X(id, ...) UNIFORM_##id,
    UNIFORM_REGISTERS(X)
#undef X
} uniform_register;

static uint64_t uniform_value(const warp *w, uniform_register which, unsigned axis)
{
    const grid *g = warp_grid(w);
    const block *b = w->block;
    switch (which) {
#define X(id, name, value) \
    case UNIFORM_##id:     \
        return value;
        UNIFORM_REGISTERS(X)
#undef X
    }
    return 0;
}

VECTORISED static void step_uniform(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t value = uniform_value(w, (uniform_register)u->mode, u->count);
    uint64_t *out = result_row(w, u->to[0], lanes);
    FOR_ALL_LANES (lane)
        out[lane] = value;
    result_commit(w, u->to[0], lanes);
}

/* Exact for thread numbers, and much faster than dividing integers. */
static inline int32_t small_quotient(int32_t n, int32_t divisor)
{
    return (int32_t)((float)n / (float)divisor);
}

VECTORISED static void step_tid(warp *w, const uop *u, lane_mask lanes)
{
    const uint32_t *shape = warp_grid(w)->launch->block, axis = u->count;
    const int32_t below = (int32_t)((axis > 0 ? shape[0] : 1) * (axis > 1 ? shape[1] : 1));
    const int32_t extent = (int32_t)shape[axis], first = (int32_t)w->index * WARP_LANES;
    uint64_t *out = result_row(w, u->to[0], lanes);
    FOR_ALL_LANES (lane) {
        int32_t position = small_quotient(first + (int32_t)lane, below);
        out[lane] = (uint32_t)(position - small_quotient(position, extent) * extent);
    }
    result_commit(w, u->to[0], lanes);
}

enum { LANES_BELOW = 1, LANES_EQUAL = 2, LANES_ABOVE = 4 };

VECTOR_STEP(step_laneid, lane)
VECTOR_STEP(step_lanemask, (mode & LANES_BELOW ? (UINT64_C(1) << lane) - 1 : 0) |
                               (mode & LANES_EQUAL ? UINT64_C(1) << lane : 0) |
                               (mode & LANES_ABOVE ? ~UINT64_C(1) << lane : 0))

typedef struct {
    const char *name;
    uop_step *step; /* NULL for a constant */
    uint32_t value; /* the constant, or which of the step's registers it is */
} special_register;

static const special_register registers[] = {
    {"tid.", step_tid},
#define X(id, name, value) {name, step_uniform, UNIFORM_##id},
    UNIFORM_REGISTERS(X)
#undef X
        {"clock64", step_uniform, UNIFORM_CLOCK},
    {"globaltimer", step_uniform, UNIFORM_CLOCK},
    {"globaltimer_lo", step_uniform, UNIFORM_CLOCK},
    {"globaltimer_hi", step_uniform, UNIFORM_CLOCK_HI},
    {"laneid", step_laneid},
    {"lanemask_eq", step_lanemask, LANES_EQUAL},
    {"lanemask_lt", step_lanemask, LANES_BELOW},
    {"lanemask_le", step_lanemask, LANES_BELOW | LANES_EQUAL},
    {"lanemask_gt", step_lanemask, LANES_ABOVE},
    {"lanemask_ge", step_lanemask, LANES_ABOVE | LANES_EQUAL},
    {"WARP_SZ", NULL, WARP_LANES},
    {"reserved_smem_offset_begin", NULL, 0},
    {"reserved_smem_offset_end", NULL, SHARED_RESERVED_BYTES},
    {"reserved_smem_offset_cap", NULL, SHARED_RESERVED_BYTES},
    {"reserved_smem_offset_0", NULL, 0},
    {"reserved_smem_offset_1", NULL, RESERVED_SCRATCH_ADDRESS},
    {"current_graph_exec", NULL, 0},
};

/* The axis that the name gives the register, 0 if it has none, or -1 if the name is another's. */
static int match_name(const special_register *r, const char *name)
{
    size_t length = strlen(r->name);
    if (r->name[length - 1] != '.')
        return text_is(name, r->name) ? 0 : -1;
    bool matches = strlen(name) == length + 1 && text_starts_with(name, r->name);
    return matches && strchr("xyz", name[length]) ? name[length] - 'x' : -1;
}

slot emit_special(decoder *dc, const char *name)
{
    const char *bare = name + (name[0] == '%');
    for (const special_register *r = registers; r < registers + COUNT_OF(registers); r++) {
        int axis = match_name(r, bare);
        if (axis < 0)
            continue;
        if (!r->step)
            return constant(dc, r->value);
        slot value = COMPUTE(dc, r->step, 0);
        emitted(dc)->mode = r->value;
        emitted(dc)->count = (uint8_t)axis;
        return value;
    }
    /* Performance counters and the driver's other registers read as zero. */
    if (!text_starts_with(bare, "envreg") && !text_starts_with(bare, "pm"))
        decode_reject(dc, "the CPU device lacks the register %s", name);
    return 0;
}
